#include "util/profile/file.h"

#include "util/base/text.h"
#include "util/profile/fields.h"
#include "util/profile/types.h"

/* How many times in all a row may be listed as absent from a run. Each takes about 150 bytes. */
#define MAX_ABSENT	  2000000
#define MAX_ABSENT_MERGED 5000
/* With no more runs than this, the zeros cannot outgrow the rest by much. */
#define FEW_RUNS 10

void profile_write_figures(struct json_writer *out, const struct meta *meta,
			   const struct figures *figures)
{
	array_for_each(field, all_fields)
		if (field_is_measured(field, meta))
			json_write_count(out, field->json_name, field->value(figures));
	json_open(out, "histogram", '[');
	vec_for_each(bucket, &figures->histogram) {
		json_open(out, NULL, '[');
		json_write_count(out, NULL, bucket_lower_bound(bucket->index));
		json_write_count(out, NULL, bucket->count);
		json_close(out, ']');
	}
	json_close(out, ']');
}

static void write_source(struct json_writer *out, const char *file, uint32_t line)
{
	if (!file)
		return;
	json_write_text(out, "file", file);
	json_write_count(out, "line", line);
}

static void write_missing(struct json_writer *out, const char *field, enum missing reason)
{
	if (reason)
		json_write_text(out, field, all_missing[reason].name);
}

static void write_frame(struct json_writer *out, const struct frame *frame)
{
	json_open(out, NULL, '{');
	if (frame->function)
		json_write_text(out, "function", frame->function);
	if (frame->function || (frame->dso && !frame->kernel))
		json_write_count(out, "offset", frame->offset);
	else if (frame->kernel)
		json_write_hex(out, "addr", frame->offset);
	if (frame->address)
		json_write_hex(out, "address", frame->address);
	json_write_bool(out, "kernel", frame->kernel);
	if (frame->dso)
		json_write_text(out, "dso", frame->dso);
	if (frame->build_id)
		json_write_text(out, "build_id", frame->build_id);
	write_source(out, frame->file, frame->line);
	if (frame->file || frame->inlined)
		json_write_bool(out, "inlined", frame->inlined);
	if (frame->language)
		json_write_text(out, "language", language_names[frame->language]);
	write_missing(out, frame->function ? "missing_line" : "missing", frame->missing);
	json_close(out, '}');
}

static void write_skipped(struct json_writer *out, const char *skipped)
{
	AUTO_FREE char *lines = skipped ? must_strdup(skipped) : NULL;

	if (!lines)
		return;
	json_open(out, "skipped", '[');
	for (char *rest = lines; rest;)
		json_write_text(out, NULL, strsep(&rest, "\n"));
	json_close(out, ']');
}

static void open_stack(struct json_writer *out, const char *name, const struct stack *stack)
{
	json_open(out, name, '{');
	json_open(out, "frames", '[');
	for (size_t i = 0; i < stack->nr; i++)
		write_frame(out, stack->frames[i]);
	json_close(out, ']');
	json_write_bool(out, "truncated", stack->truncated);
	write_skipped(out, stack->skipped);
	write_missing(out, "missing", stack->missing);
}

static void write_stack(struct json_writer *out, const struct meta *meta,
			const struct entry_stack *part)
{
	open_stack(out, NULL, part->stack);
	profile_write_figures(out, meta, &part->figures);
	if (part->holders.nr) {
		json_open(out, "holders", '[');
		vec_for_each(holder, &part->holders) {
			open_stack(out, NULL, (*holder)->stack);
			profile_write_figures(out, meta, &(*holder)->figures);
			json_close(out, '}');
		}
		json_close(out, ']');
	}
	json_close(out, '}');
}

#define WRITE_TEXT(name) json_write_text(out, #name, wait->name);

static void write_long_wait(struct json_writer *out, const struct long_wait *wait)
{
	json_open(out, NULL, '{');
	json_write_count(out, "wait_ns", wait->ns);
	LONG_WAIT_TEXTS(WRITE_TEXT, WRITE_TEXT)
	json_write_id(out, "tid", wait->tid);
	json_write_id(out, "pid", wait->pid);
	json_write_id(out, "holder_tid", wait->holder_tid);
	if (wait->addr)
		json_write_hex(out, "addr", wait->addr);
	else
		json_write_text(out, "addr", NULL);
	json_write_bool(out, "unfinished", wait->unfinished);
	json_write_bool(out, "aborted", wait->aborted);
	open_stack(out, "stack", wait->stack);
	json_close(out, '}');
	open_stack(out, "holder_stack", wait->holder_stack);
	json_close(out, '}');
	json_close(out, '}');
}

static void write_lock(struct json_writer *out, bool by_address, const struct entry *entry)
{
	const char *lock = entry_lock_name(entry);
	struct strings candidates = { 0 };

	if (by_address && (entry->addr || !lock))
		json_write_hex(out, "addr", entry->addr);
	else if (by_address)
		json_write_text(out, "addr", NULL);
	json_write_text(out, "lock", lock);
	if (by_address && (entry->types & TYPES_USER || entry->object))
		json_write_hex(out, "lock_id", entry->labels[KEY_ADDR].id);
	if (entry->types & TYPES_USER || entry->derived)
		json_write_bool(out, "derived", entry->derived);
	if (entry->object)
		json_write_text(out, "object", entry->object);
	if (entry->candidates) {
		text_split(entry->candidates, &candidates);
		json_write(out, "candidates", json_texts(&candidates));
		strings_free(&candidates);
	}
}

static void write_gaps(struct json_writer *out, const struct entry *entry)
{
	const struct frame *place = entry->lock_place ?: &(struct frame){ 0 };
	bool has_any = place->missing;

	if (place->dso) {
		json_open(out, "lock_place", '{');
		json_write_text(out, "dso", place->dso);
		json_write_text(out, "build_id", place->build_id);
		json_write_hex(out, "address", place->address);
		json_close(out, '}');
	}
	array_for_each(label, entry->labels)
		has_any |= label->missing;
	if (!has_any)
		return;
	json_open(out, "missing", '{');
	for (enum key key = 0; key < NR_KEYS; key++)
		write_missing(out, key_name(key), entry->labels[key].missing);
	write_missing(out, key_name(KEY_LOCK), place->missing);
	json_close(out, '}');
}

static void write_labels(struct json_writer *out, const struct keys *keys,
			 const struct entry *entry)
{
	for (enum key key = 0; key < NR_KEYS; key++) {
		const struct key_info *fields = &all_keys[key];
		const struct label *label = &entry->labels[key];

		if (!keys_have(keys, key))
			continue;
		if (fields->field)
			json_write_text(out, fields->field, label->name);
		if (fields->id_field && label->id)
			json_write_hex(out, fields->id_field, label->id);
		if (fields->dso_field && label->dso)
			json_write_text(out, fields->dso_field, label->dso);
		write_source(out, label->file, label->line);
	}
	if (keys_have(keys, KEY_TASK))
		json_write_id(out, "tid", entry->tid);
	if (keys_have(keys, KEY_TASK) || keys_have(keys, KEY_PROCESS))
		json_write_id(out, "pid", entry->pid);
	if (keys_have(keys, KEY_OWNER))
		json_write_id(out, "owner_tid", entry->owner_tid);
	if (keys_name_locks(keys))
		write_lock(out, keys_have(keys, KEY_ADDR), entry);
}

static void write_absence(struct json_writer *out, const struct meta *meta)
{
	json_open(out, NULL, '{');
	profile_write_figures(out, meta, &(struct figures){ 0 });
	json_close(out, '}');
}

static void write_with_waiters(struct json_writer *out, const struct meta *meta,
			       const struct figures *figures)
{
	profile_write_figures(out, meta, figures);
	json_write_ratio(out, "waiters_avg", figures->total, meta->duration_ns);
}

/* Whether rows list only the runs that they are in, lest zeros for the rest fill the file. */
static bool has_sparse_runs(const struct profile *profile)
{
	uint64_t all = (uint64_t)profile->runs.nr * (profile->entries.nr + profile->unsure.nr),
		 present = 0;
	uint64_t allowed =
		profile->is_merged && profile->runs.nr > FEW_RUNS ? MAX_ABSENT_MERGED : MAX_ABSENT;

	if (all <= allowed)
		return false;
	profile_for_each_row(entry, profile) {
		struct run_parts parts = run_log_parts(&(*entry)->runs);

		present += parts.nr;
		run_parts_free(&parts);
	}
	return all - present > MAX(allowed, 2 * present);
}

static void write_entry_runs(struct json_writer *out, const struct profile *profile,
			     const struct run_log *runs, bool sparse)
{
	struct run_parts parts = run_log_parts(runs);
	size_t next = 0;

	json_open(out, sparse ? "in_runs" : "runs", '[');
	vec_for_each(part, &parts) {
		for (; !sparse && next < part->run; next++)
			write_absence(out, &profile->meta);
		json_open(out, NULL, '{');
		if (sparse)
			json_write_count(out, "run", part->run);
		profile_write_figures(out, &profile->meta, &part->figures);
		json_close(out, '}');
		next++;
	}
	for (; !sparse && next < profile->runs.nr; next++)
		write_absence(out, &profile->meta);
	json_close(out, ']');
	run_parts_free(&parts);
}

static void write_parts(struct json_writer *out, const struct profile *profile,
			const struct entry *entry, bool sparse)
{
	json_open(out, "by_type", '[');
	vec_for_each(part, &entry->parts) {
		json_open(out, NULL, '{');
		json_write_text(out, "type", part->type ? types_name(part->type) : NULL);
		if (part->type)
			json_write_text(out, "space", types_space(part->type));
		profile_write_figures(out, &profile->meta, &part->figures);
		if (profile->runs.nr)
			write_entry_runs(out, profile, &part->runs, sparse);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void write_entry(struct json_writer *out, const struct profile *profile,
			const struct entry *entry, bool sparse)
{
	json_open(out, NULL, '{');
	json_write_text(out, "name", entry_name(profile, entry));
	json_write_text(out, "space", entry_space(entry));
	json_write_text(out, "type", entry_type_name(entry));
	if (entry->kind)
		json_write_text(out, "kind", entry->kind);
	if (entry->via)
		json_write_text(out, "via", entry->via);
	if (entry->evidence)
		json_write_text(out, "evidence", evidence_names[entry->evidence]);
	write_labels(out, &profile->keys, entry);
	write_gaps(out, entry);
	if (entry->boot)
		json_write_text(out, "boot_id", entry->boot);
	write_with_waiters(out, &profile->meta, &entry->figures);
	if (profile->runs.nr)
		write_entry_runs(out, profile, &entry->runs, sparse);
	if (entry->parts.nr)
		write_parts(out, profile, entry, sparse);
	json_open(out, "stacks", '[');
	vec_for_each(part, &entry->stacks)
		write_stack(out, &profile->meta, *part);
	json_close(out, ']');
	json_close(out, '}');
}

json_t *profile_keys_json(const struct keys *keys)
{
	json_t *names = must(json_array());

	for (size_t i = 0; i < keys->nr; i++)
		json_push(names, json_text(key_name(keys->items[i])));
	return names;
}

static void write_lost(struct json_writer *out, const uint64_t lost[NR_LOSSES])
{
	json_open(out, "lost", '{');
	json_write_count(out, "total", lost_total(lost));
	for (enum loss loss = 0; loss < NR_LOSSES; loss++)
		if (loss_is_listed(lost, loss))
			json_write_count(out, loss_name(loss), lost[loss]);
	json_close(out, '}');
}

void profile_write_summary(struct json_writer *out, const struct profile *profile, bool trimmed)
{
	json_t *meta = meta_to_json(&profile->meta);
	struct figures totals = profile_totals(profile);
	unsigned int indent = out->indent;

	json_put(meta, "aggregate", profile_keys_json(&profile->keys));
	json_put(meta, "truncated", json_boolean(trimmed || profile->meta.truncated));
	json_put(meta, "histogram", json_text(HISTOGRAM_SCHEME));
	json_write(out, "meta", meta);
	out->indent = indent;
	json_open(out, "totals", '{');
	write_with_waiters(out, &profile->meta, &totals);
	json_close(out, '}');
	out->indent = indent;
	write_lost(out, profile->lost);
	figures_free(&totals);
}

static void write_runs(struct json_writer *out, const struct profile *profile)
{
	struct figures *totals = profile_run_totals(profile);

	out->indent = 1;
	json_open(out, "runs", '[');
	for (size_t i = 0; i < profile->runs.nr; i++) {
		out->indent = 2;
		json_open(out, NULL, '{');
		json_write_count(out, "duration_ns", profile->runs.items[i].duration);
		profile_write_figures(out, &profile->meta, &totals[i]);
		write_lost(out, profile->runs.items[i].lost);
		json_close(out, '}');
	}
	json_close(out, ']');
	run_totals_free(profile, totals);
}

void profile_write_over_time(struct json_writer *out, const struct series *series)
{
	json_open(out, "over_time", '{');
	json_write_count(out, "step_ns", series->step);
	json_open(out, "wait_ns", '[');
	vec_for_each(ns, series)
		json_write_count(out, NULL, *ns);
	json_close(out, ']');
	json_close(out, '}');
}

void profile_write(FILE *stream, const struct profile *profile, size_t max_entries, bool one_line)
{
	unsigned int step = !one_line;
	size_t count = MIN(profile->entries.nr, max_entries);
	struct json_writer out = { .stream = stream };
	bool sparse = has_sparse_runs(profile);

	json_open(&out, NULL, '{');
	json_write_text(&out, "format", PROFILE_FORMAT);
	json_write_count(&out, "version", sparse ? PROFILE_VERSION_SPARSE : PROFILE_VERSION_DENSE);
	out.indent = step;
	profile_write_summary(&out, profile, count < profile->entries.nr);
	if (profile->runs.nr)
		write_runs(&out, profile);
	if (profile->meta.longest) {
		out.indent = step;
		json_open(&out, "longest", '[');
		vec_for_each(wait, &profile->longest) {
			out.indent = 2 * step;
			write_long_wait(&out, wait);
		}
		json_close(&out, ']');
	}
	out.indent = step;
	if (profile->over_time.step)
		profile_write_over_time(&out, &profile->over_time);
	out.indent = step;
	/* A profile that does not list its types is from a run that looked for no such sleeps. */
	if (profile->meta.types.nr || profile->unsure.nr) {
		json_open(&out, "unsure", '[');
		vec_for_each(entry, &profile->unsure) {
			out.indent = 2 * step;
			write_entry(&out, profile, *entry, sparse);
		}
		json_close(&out, ']');
	}
	out.indent = step;
	json_open(&out, "entries", '[');
	for (size_t i = 0; i < count && !ferror(stream); i++) {
		out.indent = 2 * step;
		write_entry(&out, profile, profile_entry_at(profile, i), sparse);
	}
	fputs("]}\n", stream);
}

static ssize_t count_bytes(void *count, const char *bytes UNUSED, size_t size)
{
	*(uint64_t *)count += size;
	return (ssize_t)size;
}

uint64_t profile_written_size(const struct profile *profile)
{
	uint64_t size = 0;
	FILE *stream =
		must(fopencookie(&size, "w", (cookie_io_functions_t){ .write = count_bytes }));

	profile_write(stream, profile, SIZE_MAX, false);
	must_close_memory(stream);
	return size;
}
