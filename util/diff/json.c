/* A diff as JSON, one row a line: see tools/Documentation/regressions.md. */
#include "util/diff/print.h"

#include <math.h>

#include "util/diff/permute.h"
#include "util/profile/file.h"

#define DIFF_FORMAT  "lockstat-diff"
#define DIFF_VERSION 1

static json_t *change_json(const struct change *change)
{
	json_t *object = must(json_object());
	double percent = change_percent(change);

	json_put(object, "old", json_count(change->median[SIDE_OLD]));
	json_put(object, "new", json_count(change->median[SIDE_NEW]));
	json_put(object, "change_percent",
		 isfinite(percent) ? must(json_real(percent)) : json_null());
	json_put(object, "verdict", json_text(verdict_name(change->verdict)));
	return object;
}

static json_t *key_json(const struct diff *diff, const struct diff_row *row)
{
	json_t *key = must(json_object());

	for (size_t i = 0; i < diff->keys.nr; i++)
		json_put(key, key_name(diff->keys.items[i]), json_text(row->key[i]));
	if (row->type)
		json_put(key, "type", json_text(row->type));
	return key;
}

static json_t *row_json(const struct diff *diff, const struct diff_row *row)
{
	json_t *object = must(json_object());

	if (row != &diff->totals) {
		json_put(object, "name", json_text(row->key[0]));
		json_put(object, "key", key_json(diff, row));
		json_put(object, "presence", json_text(diff_row_presence(diff, row)));
	}
	json_put(object, "verdict", json_text(verdict_name(row->verdict)));
	for (size_t i = 0; i < diff->fields.nr; i++)
		json_put(object, diff->fields.items[i]->json_name, change_json(&row->changes[i]));
	return object;
}

static json_t *gate_json(const struct gate *gate)
{
	json_t *object = must(json_object()), *limits = must(json_object());

	for (size_t i = 0; i < gate->fields.nr; i++)
		json_put(limits, gate->fields.items[i]->json_name,
			 must(json_real(gate->percent[i])));
	json_put(object, "fail_above_percent", limits);
	json_put(object, "ignore_below_ns", json_count(gate->floor));
	json_put(object, "runs_needed", json_count(permutation_runs_needed()));
	return object;
}

static json_t *meta_json(const struct diff_report *report)
{
	const struct diff *diff = report->diff;
	json_t *meta = must(json_object());

	json_put(meta, "aggregate", profile_keys_json(&diff->keys));
	json_put(meta, "old_runs", json_count(diff->runs[SIDE_OLD]));
	json_put(meta, "new_runs", json_count(diff->runs[SIDE_NEW]));
	json_put(meta, "gate", diff->verdict ? gate_json(report->gate) : json_null());
	json_put(meta, "truncated", json_boolean(report->max_rows < diff->rows.nr));
	return meta;
}

static void write_line(struct json_writer *out, unsigned int indent, const char *name,
		       json_t *value)
{
	out->indent = indent;
	json_write(out, name, value);
}

void diff_print_json(FILE *stream, const void *data)
{
	const struct diff_report *report = data;
	const struct diff *diff = report->diff;
	struct json_writer out = { .stream = stream };

	json_open(&out, NULL, '{');
	json_write_text(&out, "format", DIFF_FORMAT);
	json_write_count(&out, "version", DIFF_VERSION);
	write_line(&out, 1, "verdict", json_text(verdict_name(diff->verdict)));
	write_line(&out, 1, "meta", meta_json(report));
	write_line(&out, 1, "warnings", json_texts(&diff->warnings));
	write_line(&out, 1, "totals", row_json(diff, &diff->totals));
	out.indent = 1;
	json_open(&out, "rows", '[');
	for (size_t i = 0; i < MIN(report->max_rows, diff->rows.nr); i++)
		write_line(&out, 2, NULL, row_json(diff, diff->rows.items[i]));
	fputs("]}\n", stream);
}
