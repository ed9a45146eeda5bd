/*
 * pprof's gzipped profile.proto, with the sample types of Go's mutex profile. A message's fields
 * may come in any order, so each string, function and location is written where it is first needed.
 */
#include <inttypes.h>
#include <string.h>

#include "util/base/clock.h"
#include "util/base/numbering.h"
#include "util/output/gzip.h"
#include "util/report/paths.h"
#include "util/report/export/protobuf.h"

/* The schema's field numbers, each under the name of its message. */
enum {
	PPROF_SAMPLE_TYPE = 1,
	PPROF_SAMPLE = 2,
	PPROF_MAPPING = 3,
	PPROF_LOCATION = 4,
	PPROF_FUNCTION = 5,
	PPROF_STRING = 6,
	PPROF_TIME = 9,
	PPROF_DURATION = 10,
	PPROF_PERIOD_TYPE = 11,
	PPROF_PERIOD = 12,
	PPROF_COMMENT = 13,
	VALUE_TYPE = 1,
	VALUE_UNIT = 2,
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	SAMPLE_LABEL = 3,
	LABEL_KEY = 1,
	LABEL_TEXT = 2,
	MAPPING_ID = 1,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4,
};

struct pprof {
	struct message profile;
	struct numbering strings;
	struct numbering mappings;
	struct numbering functions;
	struct numbering locations;
};

/* NULL is the empty string. */
static uint64_t string_index(struct pprof *pprof, const char *text)
{
	uint64_t index;

	text = text ?: "";
	if (numbering_add(&pprof->strings, text, strlen(text), &index))
		message_put_text(&pprof->profile, PPROF_STRING, text);
	return index;
}

/* Ids count from 1, since 0 stands for none. */
static bool is_new_id(struct numbering *ids, const void *key, size_t size, uint64_t *id)
{
	bool is_new = numbering_add(ids, key, size, id);

	++*id;
	return is_new;
}

static uint64_t mapping_id(struct pprof *pprof, const struct frame *frame)
{
	const char *nameless = frame->kernel ? "[kernel.kallsyms]" : NAME_UNKNOWN;
	uint64_t file = string_index(pprof, frame->dso ?: nameless);
	uint64_t build_id = string_index(pprof, frame->build_id);
	uint64_t key[] = { file, build_id }, id;
	struct message mapping = { 0 };

	if (!is_new_id(&pprof->mappings, key, sizeof(key), &id))
		return id;
	message_put_number(&mapping, MAPPING_ID, id);
	message_put_number(&mapping, MAPPING_FILE, file);
	message_put_number(&mapping, MAPPING_BUILD_ID, build_id);
	/* Or a reader would look for the file, to name the frames again. */
	message_put_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
	message_put_child(&pprof->profile, PPROF_MAPPING, &mapping);
	return id;
}

static uint64_t function_id(struct pprof *pprof, const struct frame *frame)
{
	AUTO_FREE char *text = path_frame_name(frame);
	uint64_t name = string_index(pprof, text);
	uint64_t file = string_index(pprof, frame->file);
	uint64_t key[] = { name, file }, id;
	struct message function = { 0 };

	if (!is_new_id(&pprof->functions, key, sizeof(key), &id))
		return id;
	message_put_number(&function, FUNCTION_ID, id);
	message_put_number(&function, FUNCTION_NAME, name);
	message_put_number(&function, FUNCTION_FILE, file);
	message_put_child(&pprof->profile, PPROF_FUNCTION, &function);
	return id;
}

/* A location is a real frame, after any that were inlined into it. */
static uint64_t location_id(struct pprof *pprof, const struct frame *const *frames, size_t nr)
{
	struct message location = { 0 }, line = { 0 };
	uint64_t id;

	if (!is_new_id(&pprof->locations, frames, nr * sizeof(void *), &id))
		return id;
	message_put_number(&location, LOCATION_ID, id);
	message_put_number(&location, LOCATION_MAPPING, mapping_id(pprof, frames[0]));
	for (size_t i = 0; i < nr; i++) {
		message_put_number(&line, LINE_FUNCTION, function_id(pprof, frames[i]));
		message_put_number(&line, LINE_NUMBER, frames[i]->line);
		message_put_child(&location, LOCATION_LINE, &line);
	}
	message_put_child(&pprof->profile, PPROF_LOCATION, &location);
	return id;
}

static void put_label(struct pprof *pprof, struct message *sample, const char *key,
		      const char *text)
{
	struct message label = { 0 };

	if (!text || !*text)
		return;
	message_put_number(&label, LABEL_KEY, string_index(pprof, key));
	message_put_number(&label, LABEL_TEXT, string_index(pprof, text));
	message_put_child(sample, SAMPLE_LABEL, &label);
}

static void put_labels(struct pprof *pprof, struct message *sample, const struct entry *entry)
{
	const struct label *labels = entry->labels;

	put_label(pprof, sample, key_name(KEY_TYPE), entry_type_name(entry));
	if (entry->kind)
		put_label(pprof, sample, "kind", entry->kind);
	put_label(pprof, sample, key_name(KEY_LOCK),
		  entry_lock_name(entry) ?: labels[KEY_ADDR].name);
	/* The caller is already the top of the stack. */
	for (enum key key = 0; key < NR_KEYS; key++)
		if (key != KEY_TYPE && key != KEY_LOCK && key != KEY_ADDR && key != KEY_CALLER)
			put_label(pprof, sample, key_name(key), labels[key].name);
}

static void put_sample(const struct path *path, void *context)
{
	const struct frame *const *frames = path->frames.items;
	struct message sample = { 0 }, list = { 0 };
	struct pprof *pprof = context;

	for (size_t first = 0, end = 1; end <= path->frames.nr; end++) {
		/* --max-stack can cut a stack between an inlined frame and its real one. */
		if (frames[end - 1]->inlined && end < path->frames.nr &&
		    frames[end]->dso == frames[first]->dso)
			continue;
		message_pack(&list, location_id(pprof, frames + first, end - first));
		first = end;
	}
	message_put_child(&sample, SAMPLE_LOCATIONS, &list);
	message_pack(&list, path->figures->contended);
	message_pack(&list, path->figures->total);
	message_put_child(&sample, SAMPLE_VALUES, &list);
	put_labels(pprof, &sample, path->entry);
	message_put_child(&pprof->profile, PPROF_SAMPLE, &sample);
}

static void put_value_type(struct pprof *pprof, unsigned int field, const char *type,
			   const char *unit)
{
	struct message value = { 0 };

	message_put_number(&value, VALUE_TYPE, string_index(pprof, type));
	message_put_number(&value, VALUE_UNIT, string_index(pprof, unit));
	message_put_child(&pprof->profile, field, &value);
}

/* Takes over the text. */
static void put_comment(struct pprof *pprof, char *text)
{
	message_put_number(&pprof->profile, PPROF_COMMENT, string_index(pprof, text));
	free(text);
}

/* The file travels without the warnings that went to stderr. */
static void put_comments(struct pprof *pprof, const struct report *report)
{
	const struct profile *profile = report->profile;

	for (enum loss loss = 0; loss < NR_LOSSES; loss++)
		if (profile->lost[loss])
			put_comment(pprof, must_format("lockstat: lost.%s is %" PRIu64,
						       loss_name(loss), profile->lost[loss]));
	if (report_rows(report) < profile->entries.nr || profile->meta.truncated)
		put_comment(pprof, must_strdup("lockstat: -E left rows out"));
	if (profile->meta.stacks_of)
		put_comment(pprof, must_strdup("lockstat: the stacks are the holders'"));
}

/* 0 if the profile does not say. */
static uint64_t start_time(const struct profile *profile)
{
	const char *date = profile->meta.start;
	struct tm utc = { 0 };
	time_t seconds = date && strptime(date, "%FT%T", &utc) ? timegm(&utc) : 0;

	if (seconds < 0 || (uint64_t)seconds > INT64_MAX / NS_PER_S)
		return 0;
	return (uint64_t)seconds * NS_PER_S;
}

static void print_pprof(FILE *stream, const struct report *report)
{
	struct pprof pprof = { 0 };

	/* The schema wants the empty string first. */
	string_index(&pprof, "");
	put_value_type(&pprof, PPROF_SAMPLE_TYPE, "contentions", "count");
	put_value_type(&pprof, PPROF_SAMPLE_TYPE, "delay", "nanoseconds");
	put_value_type(&pprof, PPROF_PERIOD_TYPE, "contentions", "count");
	message_put_number(&pprof.profile, PPROF_PERIOD, 1);
	message_put_number(&pprof.profile, PPROF_TIME, start_time(report->profile));
	message_put_number(&pprof.profile, PPROF_DURATION, report->profile->meta.duration_ns);
	put_comments(&pprof, report);
	paths_visit(report, put_sample, &pprof);
	gzip_write(stream, pprof.profile.items, pprof.profile.nr);

	vec_free(&pprof.profile);
	numbering_free(&pprof.strings);
	numbering_free(&pprof.mappings);
	numbering_free(&pprof.functions);
	numbering_free(&pprof.locations);
}

const struct format format_pprof = {
	.name = "pprof",
	.print = print_pprof,
	.default_keys = { { KEY_CALLER, KEY_LOCK, KEY_TASK }, 3 },
	.wants_stacks = true,
	.is_binary = true,
};
