/* Reading a profile. The file is not trusted: every field is checked, and all text is escaped. */
#include "util/profile/file.h"

#include <inttypes.h>

#include "util/base/text.h"
#include "util/json/value.h"
#include "util/profile/file/read_row.h"
#include "util/profile/types.h"

/* Checks that the parts of a list add up to the whole that they divide. */
struct sum {
	uint64_t contended;
	uint64_t total;
};

static void sum_add(struct sum *sum, const struct figures *part)
{
	sum->contended = saturating_add(sum->contended, part->contended);
	sum->total = saturating_add(sum->total, part->total);
}

static void sum_check(struct reading *reading, const char *list, struct sum sum,
		      const struct figures *whole)
{
	if (sum.contended != whole->contended || sum.total != whole->total)
		complain(reading, list, "does not add up to the figures beside it");
}

static void read_histogram(struct reading *reading, const struct node *object,
			   struct figures *figures)
{
	const struct node *list = typed(reading, object, "histogram", NODE_ARRAY);
	uint64_t sum = 0;

	node_for_each(pair, list) {
		const struct node *first = node_items(pair) >= 2 ? pair + 1 : NULL;
		uint64_t bound = count_of(reading, first, "histogram");
		uint64_t count = count_of(reading, first ? first + first->span : NULL, "histogram");

		figures_add_bucket(figures, histogram_bucket(bound), count);
		sum = saturating_add(sum, count);
	}
	if (sum != figures->contended)
		complain(reading, "histogram", "does not add up to 'contended'");
}

#define READ_FIGURE(member, how, traits, name, field, title) \
	figures->member = ((traits)&IS_REQUIRED ? count_at : counter_at)(reading, object, field);

/* Replaces what `figures` held. */
static void read_figures(struct reading *reading, const struct node *object,
			 struct figures *figures)
{
	figures_clear(figures);
	FIGURES(READ_FIGURE, NO_ROW)
	if (figures->min > figures->max)
		complain(reading, "wait_min_ns", "is above 'wait_max_ns'");
	read_histogram(reading, object, figures);
}

static void read_entry_runs(struct reading *reading, const struct node *object, struct run_log *log,
			    const struct figures *whole)
{
	bool sparse = value_at(object, "in_runs");
	const char *field = sparse ? "in_runs" : "runs";
	const struct node *list = typed(reading, object, field, NODE_ARRAY);
	size_t runs = reading->profile->runs.nr, next = 0;
	struct figures *part = &reading->part;
	struct sum sum = { 0 };

	reading->profile->is_merged |= sparse;
	if (!sparse && node_items(list) != runs)
		complain(reading, field, "is not as long as the document's");
	node_for_each(item, list) {
		uint64_t run = sparse ? count_at(reading, item, "run") : next++;

		if (run >= runs)
			complain(reading, "run", "is not one of the document's");
		read_figures(reading, item, part);
		run_log_add(&reading->runs, run, part);
		sum_add(&sum, part);
	}
	sum_check(reading, field, sum, whole);
	run_log_move(log, &reading->runs);
}

static void read_entry_stack(struct reading *reading, const struct node *object,
			     struct entry *entry, const struct figures *whole)
{
	const struct node *holders = optional(reading, object, "holders", NODE_ARRAY);
	const struct stack *stack = read_stack(reading, object);
	struct figures *part = &reading->held;
	struct sum sum = { 0 };

	node_for_each(holder, holders) {
		read_figures(reading, holder, part);
		profile_add_held(reading->profile, entry, stack, read_stack(reading, holder), part);
		sum_add(&sum, part);
	}
	if (node_items(holders))
		sum_check(reading, "holders", sum, whole);
	else
		profile_add(reading->profile, entry, stack, whole);
}

/* Before the row's own figures are added. A type that only a later release knows joins the rest. */
static void read_parts(struct reading *reading, const struct node *object, struct entry *entry,
		       const struct figures *whole)
{
	const struct node *parts = optional(reading, object, "by_type", NODE_ARRAY);
	struct figures *figures = &reading->held;
	struct sum sum = { 0 };

	if (!node_items(parts)) {
		struct type_part *part = entry_part_for(entry, entry->types, false);

		if (!part)
			return;
		figures_add(&part->figures, whole);
		if (reading->profile->runs.nr)
			read_entry_runs(reading, object, &part->runs, whole);
		return;
	}
	node_for_each(item, parts) {
		uint32_t type = types_of_name(optional_text_at(reading, item, "type") ?: "");
		bool is_user = text_compare(optional_text_at(reading, item, "space"), "user") == 0;
		struct type_part *part = entry_part_for(
			entry, types_in_space(type, is_user ? TYPES_USER : TYPES_KERNEL), true);

		read_figures(reading, item, figures);
		figures_add(&part->figures, figures);
		sum_add(&sum, figures);
		if (reading->profile->runs.nr)
			read_entry_runs(reading, item, &part->runs, figures);
	}
	sum_check(reading, "by_type", sum, whole);
}

static void read_entry(struct reading *reading, const struct node *object, bool unsure)
{
	struct entry *entry = read_row(reading, object, unsure);
	struct figures *whole = &reading->whole, *part = &reading->part;
	const struct node *stacks;
	struct sum sum = { 0 };

	read_figures(reading, object, whole);
	read_parts(reading, object, entry, whole);
	stacks = optional(reading, object, "stacks", NODE_ARRAY);
	node_for_each(stack, stacks) {
		read_figures(reading, stack, part);
		read_entry_stack(reading, stack, entry, part);
		sum_add(&sum, part);
	}
	if (node_items(stacks))
		sum_check(reading, "stacks", sum, whole);
	else
		profile_add(reading->profile, entry, NULL, whole);
	if (reading->profile->runs.nr)
		read_entry_runs(reading, object, &entry->runs, whole);
}

/* The total also counts the causes that a later release has added. */
static void read_lost(struct reading *reading, const struct node *counts, uint64_t lost[NR_LOSSES])
{
	uint64_t total = counter_at(reading, counts, "total");

	for (enum loss loss = 0; loss < NR_LOSSES; loss++)
		lost[loss] = counter_at(reading, counts, loss_name(loss));
	lost[LOST_OTHER] += total - MIN(total, lost_total(lost));
}

/* Their figures, like the totals, follow from the entries'. */
static void read_runs(struct reading *reading, const struct node *document)
{
	const struct node *list = optional(reading, document, "runs", NODE_ARRAY);

	node_for_each(object, list) {
		struct run run = { .duration = counter_at(reading, object, "duration_ns") };

		if (!node_is(object, NODE_OBJECT))
			complain(reading, "runs", "holds something that is not a run");
		read_lost(reading, optional(reading, object, "lost", NODE_OBJECT), run.lost);
		vec_push(&reading->profile->runs, run);
	}
}

#define READ_TEXT(name)		 wait.name = text_at(reading, object, #name);
#define READ_OPTIONAL_TEXT(name) wait.name = optional_text_at(reading, object, #name);

static void read_long_wait(struct reading *reading, const struct node *object)
{
	struct long_wait wait = {
		.ns = count_at(reading, object, "wait_ns"),
		.addr = hex_at(reading, object, "addr"),
		.tid = id_at(reading, object, "tid"),
		.pid = id_at(reading, object, "pid"),
		.holder_tid = id_at(reading, object, "holder_tid"),
		.unfinished = flag_at(object, "unfinished"),
		.aborted = flag_at(object, "aborted"),
		.stack = read_stack(reading, typed(reading, object, "stack", NODE_OBJECT)),
		.holder_stack =
			read_stack(reading, typed(reading, object, "holder_stack", NODE_OBJECT)),
	};

	LONG_WAIT_TEXTS(READ_TEXT, READ_OPTIONAL_TEXT)
	long_waits_add(&reading->profile->longest, &reading->profile->pool, &wait);
}

static void read_longest(struct reading *reading, const struct node *document)
{
	const struct node *list = optional(reading, document, "longest", NODE_ARRAY);
	struct profile *profile = reading->profile;

	node_for_each(object, list)
		if (!reading->problem)
			read_long_wait(reading, object);
	/* An earlier release passes on the meta, and drops the list. */
	profile->meta.longest = list ? MAX(profile->meta.longest, profile->longest.nr) : 0;
	long_waits_trim(&profile->longest, profile->meta.longest);
}

static void read_over_time(struct reading *reading, const struct node *document)
{
	const struct node *object = optional(reading, document, "over_time", NODE_OBJECT);
	const struct node *list = object ? typed(reading, object, "wait_ns", NODE_ARRAY) : NULL;
	struct series *series = &reading->profile->over_time;

	if (!list)
		return;
	series->step = count_at(reading, object, "step_ns");
	node_for_each(number, list)
		vec_push(series, count_of(reading, number, "wait_ns"));
	if (!series->step || series->step > INT64_MAX / MAX_STEPS * 2)
		complain(reading, "step_ns", "is out of range");
	if (series->nr > MAX_STEPS)
		complain(reading, "wait_ns", "has too many steps");
}

static void read_meta(struct reading *reading, const struct node *meta)
{
	json_auto_t *raw =
		must(meta ? json_loadb(meta->text, meta->length, 0, NULL) : json_object());
	json_auto_t *fields = json_escaped(raw);

	/* The writer makes these anew. */
	json_object_del(fields, "aggregate");
	json_object_del(fields, "histogram");
	meta_from_json(&reading->profile->meta, fields);
	reading->profile->meta.duration_ns = count_at(reading, meta, "duration_ns");
}

static void read_head(struct reading *reading, const struct node *document)
{
	const struct node *meta = typed(reading, document, "meta", NODE_OBJECT);
	const struct node *names = typed(reading, meta, "aggregate", NODE_ARRAY);
	const struct node *unsure = optional(reading, document, "unsure", NODE_ARRAY);
	struct keys keys = { 0 };

	/* Rows that differ only in a key of a later release are added together. */
	node_for_each(name, names) {
		enum key key = key_of_name(node_text(name) ?: "");

		if (key != NR_KEYS)
			keys_add(&keys, key);
	}
	if (!keys.nr)
		complain(reading, "aggregate", "has no key that this lockstat knows");
	if (strcmp(text_at(reading, meta, "histogram"), HISTOGRAM_SCHEME) != 0)
		complain(reading, "histogram", "is not " HISTOGRAM_SCHEME);

	reading->profile = profile_new(&keys);
	read_lost(reading, typed(reading, document, "lost", NODE_OBJECT), reading->profile->lost);
	read_runs(reading, document);
	read_meta(reading, meta);
	read_longest(reading, document);
	read_over_time(reading, document);
	/* It passes on these too, and drops the figures. */
	if (!value_at(node_member(document, "totals"), "holds"))
		reading->profile->meta.holds = false;
	typed(reading, document, "entries", NODE_ARRAY);
	node_for_each(row, unsure)
		if (!reading->problem)
			read_entry(reading, row, true);
}

/* Any problem is left as the end of a sentence about the file. */
static struct reading read_document(const struct node *document, struct json_stream *stream)
{
	struct reading reading = { 0 };
	AUTO_FREE char *where = NULL;
	AUTO_FREE char *problem = NULL;
	const struct node *entry;
	uint64_t version;

	if (text_compare(node_text(node_member(document, "format")), PROFILE_FORMAT))
		return (struct reading){
			.problem = must_strdup(
				"is JSON, but not a lockstat profile: make one with --save")
		};
	version = count_at(&reading, document, "version");
	if (version > PROFILE_VERSION)
		return (struct reading){
			.problem = must_format(
				"has format version %" PRIu64
				", and this lockstat reads up to %d: use a newer lockstat",
				version, PROFILE_VERSION)
		};
	read_head(&reading, document);
	for (size_t i = 1; !reading.problem && (entry = json_stream_next(stream)); i++) {
		read_entry(&reading, entry, false);
		if (reading.problem)
			where = must_format("in entry %zu, ", i);
	}
	figures_free(&reading.whole);
	figures_free(&reading.part);
	figures_free(&reading.held);
	vec_free(&reading.runs);
	problem = reading.problem;
	reading.problem = problem ? must_format("is damaged: %s%s", where ?: "", problem) : NULL;
	return reading;
}

static void reading_free(struct reading *reading)
{
	profile_free(reading->profile);
	free(reading->problem);
	*reading = (struct reading){ 0 };
}

enum status profile_read(const char *name, struct json_stream *stream, struct profile **profile)
{
	const struct node *document = json_stream_start(stream);
	struct reading reading = { 0 };
	size_t nodes_before = 0;
	enum status status;

	/* lockstat writes the entries last, so one pass will do unless a program moved them. */
	if (node_member(document, "meta")) {
		nodes_before = document->span;
		reading = read_document(document, stream);
	}
	document = json_stream_outline(stream);
	if (document && document->span != nodes_before) {
		reading_free(&reading);
		json_stream_rewind(stream);
		reading = read_document(document, stream);
	}
	if (!stream->failed && !reading.problem) {
		*profile = reading.profile;
		return STATUS_OK;
	}
	status = stream->failed ? STATUS_CANNOT : fail_cannot("%s %s", name, reading.problem);
	reading_free(&reading);
	return status;
}
