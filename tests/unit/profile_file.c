/* Writing a profile and reading it back. */
#include "tests/unit/support.h"

#include <string.h>

#include "util/base/text.h"
#include "util/profile/file.h"

static const char smallest[] =
	"{\"format\": \"lockstat\", \"version\": 1,\n"
	" \"meta\": {\"aggregate\": [\"addr\"], \"histogram\": \"log2/8\", \"duration_ns\": 1e+17,\n"
	"  \"later\": [true, null, -1.5, \"\\u00e9\\ud83d\\udd12 \xe6\x97\xa5\xf0\x9f\x94\x92\"]},\n"
	" \"lost\": {\"stack\": 0, \"table\": 0, \"slot\": 0, \"input\": 0, \"missed_events\": 0},\n"
	" \"entries\": [{\"type\": \"mutex\", \"addr\": \"0\", \"contended\": 1, \"unfinished\": 0,\n"
	"  \"aborted\": 0, \"wait_total_ns\": 9, \"wait_min_ns\": 9, \"wait_max_ns\": 9,\n"
	"  \"histogram\": [[9, 1]]}]}";

static struct profile *parsed(const char *text)
{
	struct profile *profile = NULL;

	ck_assert_int_eq(profile_parse("it", text, strlen(text), &profile), STATUS_OK);
	return profile;
}

/* Frees the profile. */
static void assert_round_trip(struct profile *written)
{
	AUTO_FREE char *text = profile_json(written);
	struct profile *read = parsed(text);
	AUTO_FREE char *again = profile_json(read);

	ck_assert(strcmp(text, again) == 0);
	ck_assert_uint_eq(read->entries.nr, written->entries.nr);
	ck_assert_mem_eq(read->lost, written->lost, sizeof(read->lost));
	for (size_t i = 0; i < read->entries.nr; i++) {
		const struct entry *a = written->entries.items[i], *b = read->entries.items[i];

		assert_same_figures(&a->figures, &b->figures);
		ck_assert(a->tid == b->tid && a->pid == b->pid && a->addr == b->addr);
		for (enum key key = 0; key < NR_KEYS; key++) {
			ck_assert_pstr_eq(a->labels[key].name, b->labels[key].name);
			ck_assert_pstr_eq(a->labels[key].dso, b->labels[key].dso);
		}
		ck_assert_uint_eq(a->stacks.nr, b->stacks.nr);
		for (size_t j = 0; j < a->stacks.nr; j++)
			ck_assert(!stack_compare(a->stacks.items[j]->stack,
						 b->stacks.items[j]->stack));
	}
	profile_free(read);
	profile_free(written);
}

START_TEST(reads_back_what_it_wrote)
{
	static const char *const lists[] = { "caller",
					     "task",
					     "addr",
					     "process",
					     "cgroup",
					     "type",
					     "addr,task",
					     "task,process",
					     "caller,holder",
					     "holder",
					     "type,cgroup,process,addr,task,caller" };

	for (uint64_t seed = 0; seed < 2 * ARRAY_SIZE(lists); seed++)
		assert_round_trip(random_profile(seed, lists[seed / 2], (struct selection){ 0 }));
}
END_TEST

START_TEST(an_address_is_never_taken_for_a_name)
{
	struct profile *profile = parsed(smallest);

	ck_assert_uint_eq(profile->meta.duration_ns, 100000000000000000);
	ck_assert_str_eq(entry_name(profile, profile->entries.items[0]), "0x0");
	assert_round_trip(profile);
}
END_TEST

START_TEST(a_cut_anywhere_is_called_one)
{
	struct profile *profile = NULL;

	for (size_t size = 1; size < strlen(smallest); size++) {
		AUTO_FREE char *start = must_copy(smallest, size);

		assert_fails(profile_parse("it", start, size, &profile), STATUS_CANNOT,
			     "it is cut off");
	}
	ck_assert_ptr_null(profile);
}
END_TEST

START_TEST(a_fault_at_the_end_is_not_called_a_cut)
{
	static const char *const texts[] = { "{\"a\": 1,}", "{}x", "{}\x1a", "{}{", "{\"\xff\"}" };
	struct profile *profile = NULL;

	array_for_each(text, texts)
		assert_fails(profile_parse("it", *text, strlen(*text), &profile), STATUS_CANNOT,
			     "not valid JSON");
}
END_TEST

START_TEST(damaged_bytes_are_refused_or_read_consistently)
{
	static const char replacements[] = "0129-\"x[]{}, ";
	uint64_t state = 0;
	int refused = 0, accepted = 0;

	for (int i = 0; i < 2000; i++) {
		AUTO_FREE char *text = must_strdup(smallest);
		size_t at = random_next(&state) % strlen(text);
		struct profile *profile = NULL;

		text[at] = replacements[random_next(&state) % strlen(replacements)];
		stderr_capture();
		if (profile_parse("it", text, strlen(text), &profile)) {
			assert_logged("lockstat: it ");
			refused++;
		} else {
			log_note("accepted");
			assert_logged("accepted");
			assert_round_trip(profile);
			accepted++;
		}
	}
	ck_assert(refused > 100 && accepted > 100);
}
END_TEST

/* NOLINTNEXTLINE(misc-no-recursion): the parser has limited the depth */
static bool is_same_value(const struct node *node, const json_t *value)
{
	size_t nr = 0;

	switch (value ? node->type : NODE_NULL) {
	case NODE_ARRAY:
	case NODE_OBJECT:
		node_for_each(item, node) {
			if (!is_same_value(item, item->name ? json_object_getn(value, item->name,
									       item->name_length) :
							      json_array_get(value, nr)))
				return false;
			nr++;
		}
		return node->type == NODE_ARRAY ?
			       json_is_array(value) && nr == json_array_size(value) &&
				       nr == node->length :
			       json_is_object(value) && nr == json_object_size(value);
	case NODE_TEXT:
		return text_compare(node->text, json_string_value(value)) == 0;
	case NODE_COUNT:
		return json_is_integer(value) ?
			       node->count == (uint64_t)json_integer_value(value) :
			       json_is_whole_real(value) &&
				       node->count == (uint64_t)json_real_value(value);
	case NODE_NUMBER:
		return json_is_number(value) && json_integer_value(value) <= 0 &&
		       !json_is_whole_real(value);
	case NODE_TRUE:
		return json_is_true(value);
	case NODE_FALSE:
		return json_is_false(value);
	default:
		return json_is_null(value);
	}
}

/* Whether a stream of the array "e" reads what jansson does, or finds the same fault in the same
 * place. */
static bool streams_as_jansson_reads(const char *text, size_t size, bool *is_good)
{
	json_error_t fault, found;
	json_auto_t *expected = json_loadb(text, size, JSON_REJECT_DUPLICATES, &fault);
	json_t *items = json_object_get(expected, "e");
	struct json_stream stream;
	const struct node *node;
	bool same = true;
	size_t nr = 0;

	*is_good = expected;
	json_stream_open(&stream, (struct json_source){ .memory = text, .size = size }, "e");
	while ((node = json_stream_next(&stream)))
		same &= !expected || is_same_value(node, json_array_get(items, nr++));
	node = json_stream_outline(&stream);
	if (expected) {
		same &= nr == json_array_size(items);
		json_array_clear(items);
		same &= node && is_same_value(node, expected);
	} else {
		found = json_stream_diagnose(&stream);
		same &= !node && found.line == fault.line && found.column == fault.column &&
			found.position == fault.position && strcmp(found.text, fault.text) == 0;
	}
	json_stream_close(&stream);
	return same;
}

START_TEST(a_stream_reads_across_its_windows)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *stream = must(open_memstream(&text, &size));
	bool is_good;

	fprintf(stream, "{\"long\": \"%*s\", \"e\": [{\"0\": 0", 300000, "");
	for (int i = 1; i < 100; i++)
		fprintf(stream, ", \"%d\": %d", i, i);
	fputc('}', stream);
	for (int i = 0; i < 200000; i++)
		fprintf(stream, ",%*s%d", i == 1000 ? 600000 : i % 3, "", i);
	fputs("], \"last\": 1}", stream);
	must_close_memory(stream);
	ck_assert(streams_as_jansson_reads(text, size, &is_good) && is_good);
	ck_assert(streams_as_jansson_reads(text, size - 100, &is_good) && !is_good);
	strstr(text, "\"99\"")[2] = '8';
	ck_assert(streams_as_jansson_reads(text, size, &is_good) && !is_good);
}
END_TEST

START_TEST(a_stream_reads_what_jansson_does_and_no_more)
{
	static const char sample[] =
		"{\"e\": [{\"a\": [0, 10, -1, 1.5e+3, 9223372036854775807], \"b\\n\": {}}, [], true,\r\n"
		"\t\"]\\\"\\u00e9\xc3\xa9\\\\\"], \"a\": {\"a\": null, \"e\": [false]}}";
	static const char replacements[] = "019-+.ea\"\\[]{},: \n\x7f\xc3";
	uint64_t state = 0;
	int accepted = 0;

	for (int i = 0; i < 5000; i++) {
		size_t size = strlen(sample) - (i % 10 == 9 ? random_next(&state) % 99 : 0);
		AUTO_FREE char *text = must_copy(sample, size);
		bool is_good;

		for (int changes = i % 3; changes; changes--) {
			size_t at = 1 + random_next(&state) % (size - 1);

			text[at] = replacements[random_next(&state) % strlen(replacements)];
		}
		ck_assert_msg(streams_as_jansson_reads(text, size, &is_good), "%.*s", (int)size,
			      text);
		accepted += i % 3 && is_good;
	}
	ck_assert_int_gt(accepted, 100);
}
END_TEST

void add_profile_file_tests(TCase *tests)
{
	tcase_add_test(tests, reads_back_what_it_wrote);
	tcase_add_test(tests, an_address_is_never_taken_for_a_name);
	tcase_add_test(tests, a_cut_anywhere_is_called_one);
	tcase_add_test(tests, a_fault_at_the_end_is_not_called_a_cut);
	tcase_add_test(tests, a_stream_reads_what_jansson_does_and_no_more);
	tcase_add_test(tests, a_stream_reads_across_its_windows);
	tcase_add_test(tests, damaged_bytes_are_refused_or_read_consistently);
}
