#include "util/profile/file.h"

#include "util/base/text.h"
#include "util/profile/fields.h"
#include "util/profile/json_value.h"
#include "util/profile/types.h"

/* The type, the lock and its address have fields of their own. */
const struct label_fields label_fields[NR_KEYS] = {
	[KEY_CALLER] = { "caller", NULL, "dso" },
	[KEY_TASK] = { "comm", "task_id", NULL },
	[KEY_PROCESS] = { "process", "process_id", NULL },
	[KEY_CGROUP] = { "cgroup", NULL, NULL },
	[KEY_UCALLER] = { "ucaller", NULL, "ucaller_dso" },
	[KEY_OWNER] = { "owner", "owner_id", NULL },
	[KEY_HOLDER] = { "holder", NULL, "holder_dso" },
};

void profile_put_figures(json_t *object, const struct figures *figures)
{
	json_t *histogram = must(json_array());

	array_for_each(field, all_fields)
		json_put(object, field->json_name, json_count(field->value(figures)));
	vec_for_each(bucket, &figures->histogram) {
		json_t *pair = must(json_array());

		json_push(pair, json_count(bucket_lower_bound(bucket->index)));
		json_push(pair, json_count(bucket->count));
		json_push(histogram, pair);
	}
	json_put(object, "histogram", histogram);
}

static void put_source(json_t *object, const char *file, uint32_t line)
{
	if (!file)
		return;
	json_put(object, "file", json_text(file));
	json_put(object, "line", json_count(line));
}

static json_t *frame_json(const struct frame *frame)
{
	json_t *object = must(json_object());

	if (frame->function)
		json_put(object, "function", json_text(frame->function));
	if (frame->function || (frame->dso && !frame->kernel))
		json_put(object, "offset", json_count(frame->offset));
	else if (frame->kernel)
		json_put(object, "addr", json_hex(frame->offset));
	json_put(object, "kernel", json_boolean(frame->kernel));
	if (frame->dso)
		json_put(object, "dso", json_text(frame->dso));
	if (frame->build_id)
		json_put(object, "build_id", json_text(frame->build_id));
	put_source(object, frame->file, frame->line);
	if (frame->file || frame->inlined)
		json_put(object, "inlined", json_boolean(frame->inlined));
	return object;
}

static json_t *stack_json(const struct entry_stack *part)
{
	json_t *object = must(json_object());
	json_t *frames = must(json_array());

	for (size_t i = 0; i < part->stack->nr; i++)
		json_push(frames, frame_json(part->stack->frames[i]));
	json_put(object, "frames", frames);
	json_put(object, "truncated", json_boolean(part->stack->truncated));
	profile_put_figures(object, &part->figures);
	return object;
}

static void put_lock(json_t *object, bool by_address, const struct entry *entry)
{
	const char *lock = entry_lock_name(entry);
	struct strings candidates = { 0 };

	if (by_address)
		json_put(object, "addr",
			 entry->addr || !lock ? json_hex(entry->addr) : json_null());
	json_put(object, "lock", json_text(lock));
	if (by_address && entry->types & TYPES_USER)
		json_put(object, "lock_id", json_hex(entry->labels[KEY_ADDR].id));
	if (entry->types & TYPES_USER)
		json_put(object, "derived", json_boolean(entry->derived));
	if (entry->candidates) {
		text_split(entry->candidates, &candidates);
		json_put(object, "candidates", json_texts(&candidates));
		strings_free(&candidates);
	}
}

static void put_labels(json_t *object, const struct keys *keys, const struct entry *entry)
{
	for (enum key key = 0; key < NR_KEYS; key++) {
		const struct label_fields *fields = &label_fields[key];
		const struct label *label = &entry->labels[key];

		if (!label->name)
			continue;
		if (fields->name)
			json_put(object, fields->name, json_text(label->name));
		if (fields->id && label->id)
			json_put(object, fields->id, json_hex(label->id));
		if (fields->dso && label->dso)
			json_put(object, fields->dso, json_text(label->dso));
		put_source(object, label->file, label->line);
	}
	if (keys_have(keys, KEY_TASK))
		json_put(object, "tid", json_id(entry->tid));
	if (keys_have(keys, KEY_TASK) || keys_have(keys, KEY_PROCESS))
		json_put(object, "pid", json_id(entry->pid));
	if (keys_have(keys, KEY_OWNER))
		json_put(object, "owner_tid", json_id(entry->owner_tid));
	if (keys_name_locks(keys))
		put_lock(object, keys_have(keys, KEY_ADDR), entry);
}

static json_t *entry_runs_json(const struct profile *profile, const struct entry *entry)
{
	json_t *runs = must(json_array());

	for (size_t run = 0; run < profile->runs.nr; run++) {
		json_t *object = must(json_object());

		profile_put_figures(object, entry_run(profile, entry, run));
		json_push(runs, object);
	}
	return runs;
}

static json_t *entry_json(const struct profile *profile, const struct entry *entry)
{
	json_t *object = must(json_object());
	json_t *stacks = must(json_array());

	json_put(object, "name", json_text(entry_name(profile, entry)));
	json_put(object, "space", json_text(types_space(entry->types)));
	json_put(object, "type", json_text(types_name(entry->types)));
	put_labels(object, &profile->keys, entry);
	if (entry->boot)
		json_put(object, "boot_id", json_text(entry->boot));
	profile_put_figures(object, &entry->figures);
	if (profile->runs.nr)
		json_put(object, "runs", entry_runs_json(profile, entry));
	vec_for_each(part, &entry->stacks)
		json_push(stacks, stack_json(*part));
	json_put(object, "stacks", stacks);
	return object;
}

static json_t *meta_json(const struct profile *profile, bool trimmed)
{
	json_t *meta = must(json_deep_copy(profile->meta));
	json_t *keys = must(json_array());

	for (size_t i = 0; i < profile->keys.nr; i++)
		json_push(keys, json_text(key_name(profile->keys.items[i])));
	json_put(meta, "aggregate", keys);
	json_put(meta, "truncated",
		 json_boolean(trimmed || json_is_true(json_object_get(meta, "truncated"))));
	json_put(meta, "histogram", json_text(HISTOGRAM_SCHEME));
	return meta;
}

static json_t *totals_json(const struct profile *profile)
{
	struct figures totals = profile_totals(profile);
	json_t *object = must(json_object());

	profile_put_figures(object, &totals);
	figures_free(&totals);
	return object;
}

static json_t *lost_json(const uint64_t lost[NR_LOSSES])
{
	json_t *object = must(json_object());

	json_put(object, "total", json_count(lost_total(lost)));
	for (enum loss loss = 0; loss < NR_LOSSES; loss++)
		json_put(object, loss_name(loss), json_count(lost[loss]));
	return object;
}

json_t *profile_summary_json(const struct profile *profile)
{
	json_t *object = must(json_object());

	json_put(object, "meta", meta_json(profile, false));
	json_put(object, "totals", totals_json(profile));
	json_put(object, "lost", lost_json(profile->lost));
	return object;
}

static void write_runs(FILE *stream, const struct profile *profile)
{
	struct figures *totals = profile_run_totals(profile);

	fputs(",\n \"runs\": [", stream);
	for (size_t i = 0; i < profile->runs.nr; i++) {
		json_t *object = must(json_object());

		json_put(object, "duration_ns", json_count(profile->runs.items[i].duration));
		profile_put_figures(object, &totals[i]);
		json_put(object, "lost", lost_json(profile->runs.items[i].lost));
		fputs(i ? ",\n  " : "\n  ", stream);
		json_print(stream, object, 0);
	}
	fputc(']', stream);
	run_totals_free(profile, totals);
}

/* An entry at a time, so that memory does not grow with the document. */
static void write_profile(FILE *stream, const struct profile *profile, size_t max_entries,
			  bool one_line)
{
	const char *member = one_line ? ", " : ",\n ", *item = one_line ? "" : "\n  ";
	size_t count = MIN(profile->entries.nr, max_entries);

	fprintf(stream, "{\"format\": \"%s\", \"version\": %d%s\"meta\": ", PROFILE_FORMAT,
		PROFILE_VERSION, member);
	json_print(stream, meta_json(profile, count < profile->entries.nr), 0);
	fprintf(stream, "%s\"totals\": ", member);
	json_print(stream, totals_json(profile), 0);
	fprintf(stream, "%s\"lost\": ", member);
	json_print(stream, lost_json(profile->lost), 0);
	if (profile->runs.nr)
		write_runs(stream, profile);
	fprintf(stream, "%s\"entries\": [", member);
	for (size_t i = 0; i < count && !ferror(stream); i++) {
		fprintf(stream, "%s%s", i ? "," : "", item);
		json_print(stream, entry_json(profile, profile->entries.items[i]), 0);
	}
	fputs("]}\n", stream);
}

void profile_write(FILE *stream, const struct profile *profile, size_t max_entries)
{
	write_profile(stream, profile, max_entries, false);
}

void profile_write_line(FILE *stream, const struct profile *profile, size_t max_entries)
{
	write_profile(stream, profile, max_entries, true);
}
