/* lockstat doctor: what works on this machine, and how to fix the rest. */
#include <limits.h>

#include "tools/cmd.h"
#include "tools/options/options.h"
#include "util/doctor/checkup.h"
#include "util/doctor/known_load.h"
#include "util/output/output.h"

struct doctor {
	size_t format;
	size_t load_fd;
};

static const struct {
	const char *name;
	void (*print)(FILE *stream, const void *checkup);
} formats[] = {
	{ "text", checkup_print_text },
	{ "json", checkup_print_json },
};

static void list_formats(struct strings *words)
{
	array_for_each(format, formats)
		strings_add(words, format->name);
}

static const struct values doctor_format_values = { .list = list_formats };

OPTION_HANDLER(set_format, struct doctor, doctor)
{
	return option_choice(option, value, &doctor->format);
}

static const struct option options[] = {
	{ 0, "format", "FORMAT", "text (default) or json", .apply = set_format,
	  &doctor_format_values },
	{ 0, KNOWN_LOAD_OPTION, "FD", NULL, NUMBER(3, INT_MAX, doctor, load_fd) },
	{ 0 },
};

static enum status examine(const struct doctor *doctor)
{
	struct checkup checkup = { 0 };
	struct output *output = NULL;
	enum status status = output_open(NULL, &output);

	if (status)
		return status;
	checkup_kernel(&checkup);
	checkup_self_test(&checkup);
	checkup_lock_members(&checkup);
	status = output_write(output, false, formats[doctor->format].print, &checkup);
	if (checkup_failed(&checkup))
		status = STATUS_CANNOT;
	checkup_free(&checkup);
	output_free(output);
	return status;
}

enum status cmd_doctor(char **argv, options_parse_fn *parse)
{
	struct doctor doctor = { 0 };
	struct option_group groups[] = { { "Options", options, .target = &doctor }, { 0 } };
	struct command_line line = {
		.subcommand = "doctor",
		.usage = "[OPTIONS]",
		.summary =
			"Checks what lockstat needs, traces a known load for a second, and says how to fix\n"
			"whatever does not work. Exits with 3 if a check fails; warnings do not count.",
		.examples = "  lockstat doctor\n"
			    "  lockstat doctor --format json | jq '.checks[] | select(.fix)'\n",
		.groups = groups,
	};
	enum status status = parse(&line, argv);

	if (status || line.help_shown)
		return status;
	if (line.nr_operands)
		return fail_usage(
			"doctor takes no argument such as '%s': see 'lockstat doctor --help'",
			line.operands[0]);
	return doctor.load_fd ? known_load_run((int)doctor.load_fd) : examine(&doctor);
}
