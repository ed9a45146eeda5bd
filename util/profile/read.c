/* Reading a profile. The file is not trusted: every field is checked, and all text is escaped. */
#include "util/profile/file.h"

#include <inttypes.h>
#include <string.h>

#include "util/base/text.h"
#include "util/profile/json_value.h"
#include "util/profile/reading.h"
#include "util/profile/types.h"

static void read_histogram(struct reading *reading, const json_t *object, struct figures *figures)
{
	const json_t *pair;
	uint64_t sum = 0;
	size_t i;

	json_array_foreach(typed(reading, object, "histogram", JSON_ARRAY), i, pair) {
		uint64_t bound = count_of(reading, json_array_get(pair, 0), "histogram");
		uint64_t count = count_of(reading, json_array_get(pair, 1), "histogram");

		figures_add_bucket(figures, histogram_bucket(bound), count);
		sum = saturating_add(sum, count);
	}
	if (sum != figures->contended)
		complain(reading, "histogram", "does not add up to 'contended'");
}

/* The caller releases the result with figures_free(). */
static struct figures read_figures(struct reading *reading, const json_t *object)
{
	struct figures figures = { .contended = count_at(reading, object, "contended") };

	figures.unfinished = count_at(reading, object, "unfinished");
	figures.aborted = count_at(reading, object, "aborted");
	figures.total = count_at(reading, object, "wait_total_ns");
	figures.min = count_at(reading, object, "wait_min_ns");
	figures.max = count_at(reading, object, "wait_max_ns");
	if (figures.min > figures.max)
		complain(reading, "wait_min_ns", "is above 'wait_max_ns'");
	read_histogram(reading, object, &figures);
	return figures;
}

static uint32_t line_at(struct reading *reading, const json_t *object)
{
	return (uint32_t)MAX(id_at(reading, object, "line"), 0);
}

static const struct frame *read_frame(struct reading *reading, const json_t *object)
{
	struct frame frame = {
		.function = optional_text_at(reading, object, "function"),
		.dso = optional_text_at(reading, object, "dso"),
		.build_id = optional_text_at(reading, object, "build_id"),
		.file = optional_text_at(reading, object, "file"),
		.line = line_at(reading, object),
		.inlined = json_is_true(json_object_get(object, "inlined")),
		.kernel = json_is_true(json_object_get(object, "kernel")),
	};

	if (!json_is_object(object))
		complain(reading, "frames", "holds something that is not a frame");
	frame.offset = frame.function || is_set(object, "offset") ?
			       count_at(reading, object, "offset") :
			       hex_at(reading, object, "addr");
	return pool_frame(&reading->profile->pool, &frame);
}

static const struct stack *read_stack(struct reading *reading, const json_t *object)
{
	const json_t *list = typed(reading, object, "frames", JSON_ARRAY), *frame;
	AUTO_FREE const struct frame **frames = must_alloc(json_array_size(list), sizeof(void *));
	size_t i;

	json_array_foreach(list, i, frame)
		frames[i] = read_frame(reading, frame);
	return pool_stack(&reading->profile->pool, frames, json_array_size(list),
			  json_is_true(json_object_get(object, "truncated")));
}

static uint32_t read_types(struct reading *reading, const json_t *object)
{
	const char *name = text_at(reading, object, "type");
	const char *space = optional_text_at(reading, object, "space") ?: "kernel";

	if (strcmp(name, "mixed") == 0)
		return (strcmp(space, "user") != 0 ? TYPES_KERNEL : 0) |
		       (strcmp(space, "kernel") != 0 ? TYPES_USER : 0);
	/* A later release may know more types. */
	return (types_of_name(name) & ~TYPE_MUTEX_SPIN) ?: TYPE_BIT(LOCK_UNKNOWN);
}

static struct label read_label(struct reading *reading, const json_t *object, enum key key,
			       const struct entry *entry)
{
	const struct label_fields *fields = &label_fields[key];
	int32_t pid = key == KEY_OWNER	 ? entry->owner_tid :
		      key == KEY_TASK	 ? entry->tid :
		      key == KEY_PROCESS ? entry->pid :
					   NO_ID;
	struct label label = {
		.dso = pool_string(&reading->profile->pool,
				   optional_text_at(reading, object, fields->dso)),
		.id = hex_at(reading, object, fields->id),
	};

	if (key == KEY_TYPE) {
		label.name = must_strdup(types_name(entry->types));
	} else if (key == KEY_ADDR) {
		const char *lock = optional_text_at(reading, object, "lock");

		if (!lock)
			text_at(reading, object, "addr");
		label.name = lock ? text_escaped(lock) : must_format("0x%" PRIx64, entry->addr);
		label.id = hex_at(reading, object, "lock_id") ?: entry->addr;
	} else if (key == KEY_LOCK) {
		label.name =
			text_escaped(optional_text_at(reading, object, "lock") ?: NAME_UNNAMED);
	} else {
		label.name = text_escaped(text_at(reading, object, fields->name));
	}
	if (key == KEY_CALLER) {
		label.file = pool_string(&reading->profile->pool,
					 optional_text_at(reading, object, "file"));
		label.line = line_at(reading, object);
	}
	/* The ids are optional, and the PIDs then tell tasks apart. */
	if (!label.id && pid != NO_ID)
		label.id = hash_number(0, (uint64_t)pid);
	return label;
}

static const char *read_candidates(struct reading *reading, const json_t *object)
{
	AUTO_FREE char *text = NULL;
	const json_t *list, *name;
	size_t i, size;
	FILE *stream;

	if (!is_set(object, "candidates"))
		return NULL;
	list = typed(reading, object, "candidates", JSON_ARRAY);
	/* A stream, because appending to a string takes the square of a long list's length. */
	stream = must(open_memstream(&text, &size));
	json_array_foreach(list, i, name) {
		if (!json_is_string(name))
			complain(reading, "candidates", "holds something that is not a name");
		fprintf(stream, "%s%s", i ? ", " : "", json_string_value(name) ?: "");
	}
	must_close_memory(stream);
	return size ? pool_string(&reading->profile->pool, text) : NULL;
}

static struct entry *read_row(struct reading *reading, const json_t *object)
{
	const struct keys *keys = &reading->profile->keys;
	struct entry like = {
		.types = read_types(reading, object),
		.tid = id_at(reading, object, "tid"),
		.pid = id_at(reading, object, "pid"),
		.owner_tid = id_at(reading, object, "owner_tid"),
		.addr = hex_at(reading, object, "addr"),
		.derived = json_is_true(json_object_get(object, "derived")),
	};

	for (size_t i = 0; i < keys->nr; i++)
		like.labels[keys->items[i]] = read_label(reading, object, keys->items[i], &like);
	if (keys_name_locks(keys))
		like.candidates = read_candidates(reading, object);
	if (entry_has_ids(&like))
		like.boot = pool_string(&reading->profile->pool,
					optional_text_at(reading, object, "boot_id"));
	return profile_row(reading->profile, &like);
}

static void read_entry_runs(struct reading *reading, const json_t *object, struct entry *entry,
			    const struct figures *whole)
{
	const json_t *runs = typed(reading, object, "runs", JSON_ARRAY), *run;
	uint64_t contended = 0, total = 0;
	size_t i;

	if (json_array_size(runs) != reading->profile->runs.nr)
		complain(reading, "runs", "is not as long as the document's");
	json_array_foreach(runs, i, run) {
		struct figures part = read_figures(reading, run);

		entry_add_to_run(entry, i, &part);
		contended = saturating_add(contended, part.contended);
		total = saturating_add(total, part.total);
		figures_free(&part);
	}
	if (contended != whole->contended || total != whole->total)
		complain(reading, "runs", "does not add up to the entry's figures");
}

static void read_entry(struct reading *reading, const json_t *object)
{
	struct entry *entry = read_row(reading, object);
	struct figures figures = read_figures(reading, object);
	const json_t *stacks = NULL, *stack;
	uint64_t contended = 0, total = 0;
	size_t i;

	if (is_set(object, "stacks"))
		stacks = typed(reading, object, "stacks", JSON_ARRAY);
	json_array_foreach(stacks, i, stack) {
		struct figures part = read_figures(reading, stack);

		profile_add(reading->profile, entry, read_stack(reading, stack), &part);
		contended = saturating_add(contended, part.contended);
		total = saturating_add(total, part.total);
		figures_free(&part);
	}
	if (!json_array_size(stacks))
		profile_add(reading->profile, entry, NULL, &figures);
	else if (contended != figures.contended || total != figures.total)
		complain(reading, "stacks", "does not add up to the entry's figures");
	if (reading->profile->runs.nr)
		read_entry_runs(reading, object, entry, &figures);
	figures_free(&figures);
}

static void read_lost(struct reading *reading, const json_t *object, uint64_t lost[NR_LOSSES])
{
	const json_t *counts = typed(reading, object, "lost", JSON_OBJECT);

	for (enum loss loss = 0; loss < NR_LOSSES; loss++)
		lost[loss] = count_at(reading, counts, loss_name(loss));
}

/* Their figures, like the totals, follow from the entries'. */
static void read_runs(struct reading *reading, const json_t *document)
{
	const json_t *runs = typed(reading, document, "runs", JSON_ARRAY), *object;
	size_t i;

	json_array_foreach(runs, i, object) {
		struct run run = { 0 };

		if (!json_is_object(object))
			complain(reading, "runs", "holds something that is not a run");
		if (is_set(object, "duration_ns"))
			run.duration = count_at(reading, object, "duration_ns");
		if (is_set(object, "lost"))
			read_lost(reading, object, run.lost);
		vec_push(&reading->profile->runs, run);
	}
}

static void read_head(struct reading *reading, const json_t *document)
{
	const json_t *meta = typed(reading, document, "meta", JSON_OBJECT);
	const json_t *name;
	struct keys keys = { 0 };
	size_t i;

	/* Rows that differ only in a key of a later release are added together. */
	json_array_foreach(typed(reading, meta, "aggregate", JSON_ARRAY), i, name) {
		enum key key = key_of_name(json_string_value(name) ?: "");

		if (key != NR_KEYS)
			keys_add(&keys, key);
	}
	if (!keys.nr)
		complain(reading, "aggregate", "has no key that this lockstat knows");
	if (strcmp(text_at(reading, meta, "histogram"), HISTOGRAM_SCHEME) != 0)
		complain(reading, "histogram", "is not " HISTOGRAM_SCHEME);

	reading->profile = profile_new(&keys);
	read_lost(reading, document, reading->profile->lost);
	if (is_set(document, "runs"))
		read_runs(reading, document);
	if (meta && json_object_update_new(reading->profile->meta, json_escaped((json_t *)meta)))
		out_of_memory();
	profile_set_meta(reading->profile, "duration_ns",
			 json_count(count_at(reading, meta, "duration_ns")));
}

enum status profile_read(const char *name, const json_t *document, struct json_cursor *entries,
			 struct profile **profile)
{
	struct reading reading = { 0 };
	char where[48] = "";
	uint64_t version;
	json_t *entry;

	if (text_compare(json_string_value(json_object_get(document, "format")), PROFILE_FORMAT))
		return fail_cannot("%s is JSON, but not a lockstat profile: make one with --save",
				   name);
	version = count_at(&reading, document, "version");
	if (version > PROFILE_VERSION)
		return fail_cannot("%s has format version %" PRIu64
				   ", and this lockstat reads up to %d: use a newer lockstat",
				   name, version, PROFILE_VERSION);

	read_head(&reading, document);
	typed(&reading, document, "entries", JSON_ARRAY);
	for (size_t i = 0; !reading.problem && (entry = json_cursor_next(entries)); i++) {
		read_entry(&reading, entry);
		json_decref(entry);
		if (reading.problem)
			snprintf(where, sizeof(where), "in entry %zu, ", i + 1);
	}
	if (entries->failed) {
		profile_free(reading.profile);
		return STATUS_CANNOT;
	}
	if (reading.problem) {
		AUTO_FREE char *problem = reading.problem;

		profile_free(reading.profile);
		return fail_cannot("%s is damaged: %s%s", name, where, problem);
	}
	*profile = reading.profile;
	return STATUS_OK;
}
