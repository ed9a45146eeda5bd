/* The options that say how and where to report, and the writing of that report. */
#ifndef TOOLS_OPTIONS_REPORT_OPTIONS_H
#define TOOLS_OPTIONS_REPORT_OPTIONS_H

#include "tools/options/options.h"
#include "util/output/output.h"
#include "util/report/report.h"

struct reporting {
	struct report report;
	const char *output_path;
	const char *save_path;
	int verbosity;

	struct output *output;
	struct output *save;
};

/* The target is a struct reporting. */
extern const struct option report_options[];
/* Likewise, for a subcommand whose report is the profile itself. */
extern const struct option save_options[];
/* Its -v, if it traces. */
extern const struct option verbose_options[];

struct reporting reporting_defaults(void);
void reporting_set_log_level(const struct reporting *reporting);
/* Checks the options together, sets the log level, and finds out if the files can be written. */
enum status reporting_prepare(struct reporting *reporting);
/* Refuses to show what a profile lacks. `meta` and `name` are as for field_check(). */
enum status reporting_check(const struct reporting *reporting, const struct meta *meta,
			    const char *name);
/* Refuses to write over a file that is to be read. */
enum status reporting_spare(const struct reporting *reporting, const char *input);
/* Whether stdout will carry something that a command's output would spoil. */
bool reporting_claims_stdout(const struct reporting *reporting);
/* Writes a sorted profile as JSON, unless the output is NULL. */
enum status reporting_write_whole(struct output *output, const struct profile *profile);
/* Sorts the profile, and writes it where --save says. */
enum status reporting_save(struct reporting *reporting, struct profile *profile);
/* The same, and then prints it and adds the notes. */
enum status reporting_deliver(struct reporting *reporting, struct profile *profile);
void reporting_free(struct reporting *reporting);

#endif
