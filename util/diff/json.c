/* A diff as JSON, one row a line: see tools/Documentation/regressions.md. */
#include "util/diff/print.h"

#include <math.h>

#include "util/diff/gate/permute.h"
#include "util/profile/file.h"

#define DIFF_FORMAT  "lockstat-diff"
#define DIFF_VERSION 1

static void write_change(struct json_writer *out, const char *name, const struct change *change)
{
	double percent = change_percent(change);

	json_open(out, name, '{');
	json_write_count(out, "old", change->median[SIDE_OLD]);
	json_write_count(out, "new", change->median[SIDE_NEW]);
	json_write(out, "change_percent",
		   isfinite(percent) ? must(json_real(percent)) : json_null());
	json_write_text(out, "verdict", verdict_name(change->verdict));
	if (change->has_fewer_waits)
		json_write_bool(out, "fewer_waits", true);
	if (change->runs_needed)
		json_write_count(out, "runs_needed", change->runs_needed);
	json_close(out, '}');
}

static void write_key(struct json_writer *out, const char *name, const struct keys *keys,
		      const struct diff_key *key)
{
	json_open(out, name, '{');
	for (size_t i = 0; i < keys->nr; i++) {
		enum key which = keys->items[i];

		json_write_text(out, key_name(which), diff_key_name(key, which));
		if (key->like->dsos[which])
			json_write_text(out, all_keys[which].dso_field, key->like->dsos[which]);
	}
	if (key->type && !keys_have(keys, KEY_TYPE))
		json_write_text(out, "type", key->type);
	json_close(out, '}');
}

static void write_row(struct json_writer *out, const char *name, const struct diff *diff,
		      const struct diff_row *row)
{
	json_open(out, name, '{');
	if (row != &diff->totals) {
		json_write_text(out, "name", diff_key_name(&row->key, diff->keys.items[0]));
		write_key(out, "key", &diff->keys, &row->key);
		if (diff_row_kind(row))
			json_write_text(out, "kind", diff_row_kind(row));
		if (row->was.like)
			write_key(out, "was", &diff->keys, &row->was);
		json_write_text(out, "presence", diff_row_presence(diff, row));
	}
	json_write_text(out, "verdict", verdict_name(row->verdict));
	for (size_t i = 0; i < diff->fields.nr; i++)
		write_change(out, diff->fields.items[i]->json_name, &row->changes[i]);
	json_close(out, '}');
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
	write_line(&out, 1, "problems", json_texts(&diff->problems));
	write_line(&out, 1, "warnings", json_texts(&diff->warnings));
	out.indent = 1;
	write_row(&out, "totals", diff, &diff->totals);
	if (diff->unsure) {
		out.indent = 1;
		json_open(&out, "unsure", '[');
		for (size_t i = 0; i < MIN(report->max_rows, diff->unsure->rows.nr); i++) {
			out.indent = 2;
			write_row(&out, NULL, diff->unsure, diff->unsure->rows.items[i]);
		}
		json_close(&out, ']');
	}
	out.indent = 1;
	json_open(&out, "rows", '[');
	for (size_t i = 0; i < MIN(report->max_rows, diff->rows.nr); i++) {
		out.indent = 2;
		write_row(&out, NULL, diff, diff->rows.items[i]);
	}
	fputs("]}\n", stream);
}
