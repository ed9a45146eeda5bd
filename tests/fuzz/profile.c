/* Saved profiles. An input is a byte that says what to do, then one profile or two. */
#include "tests/fuzz/support.h"

#include <string.h>

#include "util/diff/print.h"
#include "util/profile/combine/merge.h"
#include "util/profile/combine/regroup.h"
#include "util/profile/file.h"
#include "util/reader/saved.h"

enum action {
	PRINT,
	REGROUP,
	MERGE,
	DIFF,
	NR_ACTIONS,
};

static struct profile *parse(struct input part)
{
	/* A copy of the exact size, so that ASan sees a read past its end. */
	AUTO_FREE char *text = must_copy(part.bytes, part.size);
	struct profile *profile = NULL;

	return profile_parse("it", text, part.size, &profile) ? NULL : profile;
}

/* Each bit of `choice` keeps one key. */
static struct keys some_keys(const struct profile *profile, unsigned int choice)
{
	struct keys keys = { 0 };

	for (size_t i = 0; i < profile->keys.nr; i++)
		if (choice >> i & 1)
			keys_add(&keys, profile->keys.items[i]);
	return keys;
}

static void regroup(const struct profile *profile, unsigned int choice)
{
	struct keys keys = some_keys(profile, choice);
	struct filters filters = { 0 };
	struct profile *result = NULL;

	if (!keys.nr)
		keys_add(&keys, KEY_TYPE);
	if (choice % 3 == 1)
		strings_add(&filters.functions, "i");
	if (choice % 5 == 2)
		strings_add(&filters.locks, "tasklist_lock");
	if (choice % 7 == 3)
		strings_add(&filters.skip_frames, "p*");
	if (profile_regroup(profile, "it", &keys, &filters, &result) == STATUS_OK)
		print_every_format(result);
	profile_free(result);
	filters_free(&filters);
}

static void merge(struct profile *const profiles[NR_SIDES])
{
	char name[] = "it";
	const struct merge_input inputs[] = { { name, profiles[0] }, { name, profiles[1] } };
	struct profile *sum = NULL;

	if (profiles_merge(inputs, ARRAY_SIZE(inputs), &sum) == STATUS_OK)
		print_every_format(sum);
	profile_free(sum);
}

static void compare(struct profile *const profiles[NR_SIDES], unsigned int choice)
{
	struct diff_side *sides[NR_SIDES] = { side_new(profile_copy(profiles[SIDE_OLD]), "old"),
					      side_new(profile_copy(profiles[SIDE_NEW]), "new") };
	struct keys keys = some_keys(profiles[SIDE_OLD], choice);
	struct gate gate = { 0 };
	struct diff_report report = { .gate = &gate, .max_rows = SIZE_MAX };
	struct diff *diff = NULL;

	array_for_each(field, all_fields)
		gate_watch(&gate, field, 10);
	if (diff_new(sides, &keys, &gate.fields, &diff) == STATUS_OK) {
		gate_judge(&gate, diff);
		diff_sort(diff);
		gate_add_doubts(&gate, diff);
		report.diff = diff;
		free(printed(diff_print_text, &report));
		free(printed(diff_print_markdown, &report));
		free(printed(diff_print_json, &report));
		gate_announce(&gate, diff);
	}
	diff_free(diff);
	side_free(sides[SIDE_OLD]);
	side_free(sides[SIDE_NEW]);
}

static void name_again(const struct profile *saved)
{
	struct request request = { .lines = true,
				   .search = must_alloc(1, sizeof(*request.search)) };
	struct profile *profile;

	strings_add(&request.rule_sources.lock_frames, "*lock*");
	strings_add(&request.rule_sources.idle_frames, "*wait*");
	expect(!rules_load(&request.rules, &request.rule_sources, &request.filters.skip_frames));
	profile = saved_name_again(saved, "it", &request);
	request_free(&request);

	print_every_format(profile);
	profile_free(profile);
}

void fuzz_one(struct input input)
{
	unsigned int byte = take_byte(&input), choice = byte / NR_ACTIONS;
	enum action action = byte % NR_ACTIONS;
	struct input first = take_part(&input);
	struct profile *profiles[NR_SIDES] = { parse(first) };

	if (!profiles[0])
		return;
	if (action == MERGE || action == DIFF)
		profiles[1] = parse(input.size ? input : first);
	if (action == PRINT && choice % 2)
		name_again(profiles[0]);
	else if (action == PRINT)
		print_every_format(profiles[0]);
	else if (action == REGROUP)
		regroup(profiles[0], choice);
	else if (profiles[1] && action == MERGE)
		merge(profiles);
	else if (profiles[1])
		compare(profiles, choice);
	profile_free(profiles[0]);
	profile_free(profiles[1]);
}

/* clang-format off */
#define HEAD(meta) \
	"{\"format\":\"lockstat\",\"version\":1,\"meta\":{\"histogram\":\"log2/8\"," \
	"\"duration_ns\":9," meta "},\"lost\":{\"stack\":0,\"table\":1,\"slot\":0,\"input\":0," \
	"\"missed_events\":0},"
#define WAITS(count, total) \
	"\"contended\":" #count ",\"unfinished\":0,\"aborted\":0,\"wait_total_ns\":" #total "," \
	"\"wait_min_ns\":1,\"wait_max_ns\":" #total ",\"histogram\":[[9," #count "]]"

/* Small ones mutate to more purpose, and these have what the one in tests/data lacks. */
#define USER_LOCK \
	HEAD("\"aggregate\":[\"caller\",\"addr\",\"ucaller\"],\"locks\":[\"user\"],\"idle\":{\"a\":1}") \
	"\"entries\":[{\"type\":\"pthread-mutex\",\"space\":\"user\",\"caller\":\"f+0x1\"," \
	"\"ucaller\":\"f\",\"dso\":\"/a\",\"file\":\"a.c\",\"line\":3,\"addr\":\"0x10\"," \
	"\"lock\":\"m\",\"derived\":true,\"missing\":{\"lock\":\"stripped\",\"caller\":\"no-dwo\"}," \
	"\"lock_place\":{\"dso\":\"/a\",\"build_id\":\"ab\",\"address\":\"0x9\"}," WAITS(1, 9) ",\"stacks\":[{\"frames\":[{\"function\":\"f\"," \
	"\"offset\":1,\"dso\":\"/a\",\"build_id\":\"ab\",\"address\":\"0x9\",\"language\":\"go\"," \
	"\"inlined\":true},{\"addr\":\"0x1\"}]," WAITS(1, 9) "}]}]}"
/* It takes five a side for the gate to test a rise. */
#define RUNS(total, each) \
	HEAD("\"aggregate\":[\"task\"],\"boot_id\":\"" #each "\",\"scope\":{\"command\":[\"a\"]}") \
	"\"runs\":[{},{},{},{},{\"duration_ns\":1}],\"entries\":[{\"type\":\"mutex\",\"comm\":\"a\"," \
	"\"tid\":7," WAITS(5, total) ",\"runs\":[{" WAITS(1, each) "},{" WAITS(1, each) "},{" \
	WAITS(1, each) "},{" WAITS(1, each) "},{" WAITS(1, each) "}]}]}"
#define SATURATED \
	HEAD("\"aggregate\":[\"cgroup\"],\"filters\":{\"types\":[\"mutex\"]},\"truncated\":false") \
	"\"entries\":[{\"type\":\"rwsem\",\"cgroup\":\"/\"," \
	WAITS(9223372036854775807, 9223372036854775807) "}]}"
#define HOLDS  "\"holds\":2,\"hold_total_ns\":8,\"hold_max_ns\":5,\"wait_throttled_ns\":1"
#define FRAMES "\"frames\":[{\"function\":\"f\",\"offset\":1,\"kernel\":true}]"
#define CAUSES \
	HEAD("\"aggregate\":[\"addr\",\"caller\",\"holder\",\"cause\"],\"holds\":true,\"causes\":true," \
	     "\"longest\":2,\"cpu_time\":{\"running_ns\":3,\"runnable_ns\":2,\"throttled_ns\":1}") \
	"\"totals\":{" WAITS(1, 9) "," HOLDS "},\"longest\":[{\"wait_ns\":9,\"time\":\"1T2Z\"," \
	"\"comm\":\"a\",\"tid\":7,\"pid\":7,\"type\":\"mutex\",\"space\":\"kernel\",\"lock\":\"m\"," \
	"\"addr\":\"0x10\",\"caller\":\"f+0x1\",\"holder\":\"g\",\"holder_comm\":\"b\",\"holder_tid\":8," \
	"\"cause\":\"io\",\"stack\":{" FRAMES "},\"holder_stack\":{" FRAMES "}}]," \
	"\"entries\":[{\"type\":\"mutex\",\"caller\":\"f+0x1\",\"addr\":\"0x10\",\"lock\":\"m\"," \
	"\"holder\":\"g\",\"cause\":\"preempted\"," WAITS(1, 9) "," HOLDS ",\"stacks\":[{" FRAMES "," \
	WAITS(1, 9) "," HOLDS ",\"holders\":[{" FRAMES "," WAITS(1, 9) "," HOLDS "}]}]}]}"
/* clang-format on */

void fuzz_seeds(void)
{
	static const char *const texts[] = { USER_LOCK, RUNS(10, 2) NEXT_PART RUNS(45, 9),
					     SATURATED, CAUSES };

	for (uint8_t action = 0; action < (uint8_t)NR_ACTIONS; action++) {
		array_for_each(text, texts) {
			seed_add(&action, 1);
			seed_add(*text, strlen(*text));
			seed_end();
		}
		seed_add(&action, 1);
		seed_add_file("tests/data/profile-v1.json");
		seed_end();
	}
}
