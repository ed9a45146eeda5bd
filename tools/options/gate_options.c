#include "tools/options/gate_options.h"

#include <string.h>

#define HANDLER(name) OPTION_HANDLER(name, struct gating, gating)

#define DIGITS	    "0123456789"
#define MAX_PERCENT 1e6

/* The sign is required: a bare 0.2 could mean either 0.2% or 20%. */
static bool parse_percent(const char *text, double *percent)
{
	const char *end = text + strspn(text, DIGITS);

	if (end == text)
		return false;
	if (*end == '.' && strspn(end + 1, DIGITS))
		end += 1 + strspn(end + 1, DIGITS);
	*percent = strtod(text, NULL);
	return strcmp(end, "%") == 0 && *percent <= MAX_PERCENT;
}

HANDLER(add_threshold)
{
	const char *equals = strchr(value, '=');
	AUTO_FREE char *names = equals ? must(strndup(value, (size_t)(equals - value))) : NULL;
	struct fields fields = { 0 };
	enum status status;
	double percent;

	if (!parse_percent(equals ? equals + 1 : value, &percent))
		return fail_usage(
			"bad threshold '%s' for --fail-above: give a percentage, as in 20%% or wait_p99=20%%",
			value);
	status = fields_parse(names ?: "wait_total,wait_avg", &fields);
	for (size_t i = 0; i < fields.nr; i++)
		gate_watch(&gating->gate, fields.items[i], percent);
	return status;
}

HANDLER(set_floor)
{
	gating->floor_given = true;
	return option_time(option, value, 0, &gating->gate.floor);
}

const struct option gate_options[] = {
	{ 0, "fail-above", "[FIGURE=]N%",
	  "exit 1 if a row or the totals rose by more, and\nnot by chance; wait_total and wait_avg unless\na figure is named (repeatable)",
	  .apply = add_threshold, &limit_values },
	{ 0, "ignore-below", "TIME", "pass rows that wait less a run (default 1ms)",
	  .apply = set_floor },
	{ 0 },
};

static const struct {
	const char *name;
	void (*print)(FILE *stream, const void *report);
} formats[] = {
	{ "text", diff_print_text },
	{ "markdown", diff_print_markdown },
	{ "json", diff_print_json },
};

static void list_formats(struct strings *words)
{
	array_for_each(format, formats)
		strings_add(words, format->name);
}

static const struct values diff_format_values = { .list = list_formats };

HANDLER(set_format)
{
	size_t index = 0;
	enum status status = option_choice(option, value, &index);

	if (!status)
		gating->print = formats[index].print;
	return status;
}

const struct option diff_report_options[] = {
	{ 0, "format", "FORMAT", "text (default), markdown or json", .apply = set_format,
	  &diff_format_values },
	{ 'F', "field", "FIGURE,...", "also show these: contended, wait_max, wait_p99, ...",
	  FIELDS(gating, fields) },
	{ 'E', "entries", "N", "show the worst N rows; the gate sees them all",
	  NUMBER(1, INT32_MAX, gating, max_rows) },
	{ 'q', "quiet", NULL, "leave out progress and notes", FLAG(gating, quiet) },
	{ 0, "output", "FILE", "write the report to a file", PATH(gating, output_path) },
	{ 0 },
};

struct gating gating_defaults(void)
{
	return (struct gating){ .gate = { .floor = GATE_DEFAULT_FLOOR },
				.print = diff_print_text,
				.max_rows = SIZE_MAX };
}

enum status gating_prepare(struct gating *gating)
{
	log_set_level(gating->quiet ? LOG_ALWAYS : LOG_NORMAL);
	if (gating->floor_given && !gating->gate.fields.nr)
		return fail_usage("--ignore-below is the gate's floor: add --fail-above 20%%");
	for (size_t i = 0; i < gating->gate.fields.nr; i++)
		fields_add(&gating->fields, gating->gate.fields.items[i]);
	return output_open(gating->output_path, &gating->output);
}

/* A command's failure outranks all else that is wrong with the runs. */
static enum status announce_problems(const struct diff *diff)
{
	bool command_failed = false;

	for (enum side side = 0; side < NR_SIDES; side++)
		command_failed |= diff->sides[side]->head->meta.exit_status.value != 0;
	vec_for_each(problem, &diff->problems)
		log_line(LOG_ALWAYS, command_failed || diff->verdict ? "" : "warning: ", "%s",
			 *problem);
	return command_failed ? STATUS_COMMAND_FAILED : STATUS_OK;
}

enum status gating_deliver(struct gating *gating, struct diff_side *const sides[NR_SIDES],
			   const struct keys *keys)
{
	struct diff_report report = { .gate = &gating->gate, .max_rows = gating->max_rows };
	bool has_addresses =
		sides[SIDE_OLD]->has_kernel_addresses || sides[SIDE_NEW]->has_kernel_addresses;
	struct diff *diff = NULL;
	enum status status = diff_new(sides, keys, &gating->fields, &diff), verdict;

	if (status)
		return status;
	gate_judge(&gating->gate, diff);
	diff_sort(diff);
	/* Rows have no addresses, but a warning of how the sides differ may quote a filter that
	 * does. */
	has_addresses &= diff->warnings.nr > 0;
	gate_add_doubts(&gating->gate, diff);
	report.diff = diff;
	status = output_write(gating->output, has_addresses, gating->print, &report);
	vec_for_each(warning, &diff->warnings)
		log_loss("%s", *warning);
	if (!diff->rows.nr && !diff->unsure && !diff->problems.nr)
		log_warning("neither side has any waits: check the scope, the filters and --locks");
	verdict = announce_problems(diff) ?: gate_announce(&gating->gate, diff);
	diff_free(diff);
	return status ?: verdict;
}
