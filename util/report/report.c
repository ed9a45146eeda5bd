#include "util/report/report.h"

void format_complete_keys(const struct format *format, struct keys *keys)
{
	if (!keys->nr)
		*keys = format->default_keys;
	if (!keys->nr)
		keys_add(keys, KEY_CALLER);
	if (format->wants_task && !keys_have(keys, KEY_PROCESS) && !keys_show_holder_stacks(keys))
		keys_add(keys, KEY_TASK);
}

void report_print(FILE *stream, const void *data)
{
	const struct report *report = data;

	report->format->print(stream, report);
}

struct fields report_fields(const struct report *report, bool all_by_default)
{
	static const char *const as_perf[] = { "contended", "wait_total", "wait_max", "wait_avg" };
	struct fields fields = report->fields;

	if (!fields.nr && all_by_default) {
		array_for_each(field, all_fields)
			if (field_is_measured(field, &report->profile->meta))
				fields_add(&fields, field);
	} else if (!fields.nr) {
		array_for_each(name, as_perf)
			fields_add(&fields, field_of_name(*name));
	}
	for (size_t i = 0; i < report->sort.nr; i++)
		fields_add(&fields, report->sort.items[i]);
	return fields;
}

static struct fields measured_fields(const struct report *report, bool later)
{
	struct fields fields = { 0 };

	array_for_each(field, all_fields)
		if (!field->needs != later && field_is_measured(field, &report->profile->meta))
			fields_add(&fields, field);
	return fields;
}

struct fields report_first_fields(const struct report *report)
{
	return report->fields.nr ? report_fields(report, true) : measured_fields(report, false);
}

struct fields report_later_fields(const struct report *report)
{
	return report->fields.nr ? (struct fields){ 0 } : measured_fields(report, true);
}

bool report_wants_stacks(const struct report *report)
{
	return report->stacks || report->format->wants_stacks;
}

size_t report_rows(const struct report *report)
{
	return MIN(report->profile->entries.nr, report->max_rows);
}
