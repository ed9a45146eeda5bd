/* Printing a sorted profile. A format is one file, and one row of the table in formats.c. */
#ifndef UTIL_REPORT_REPORT_H
#define UTIL_REPORT_REPORT_H

#include <stdio.h>

#include "util/profile/fields.h"

struct report;

/* For a format whose report at the end of each interval is of the whole run so far. */
struct running_report {
	void *(*start)(size_t max_rows);
	void (*add)(void *state, const struct profile *interval);
	void (*print)(FILE *stream, const void *state);
	void (*release)(void *state);
};

struct format {
	const char *name;
	void (*print)(FILE *stream, const struct report *report); /* errors stay in the stream */
	bool streams;			      /* one interval's report can follow another's */
	const struct running_report *running; /* or each replaces the last, if this is set */
	struct keys default_keys; /* where the user names none; if it has none, the caller */
	bool wants_stacks;
	bool is_table;	 /* it has no stacks, unless -v asks for them */
	bool wants_task; /* to put at the root of each waiter's stack, whatever the keys */
	bool has_histograms;
	bool has_longest;
	bool is_for_people;	 /* so a command's output can go beside it */
	bool explains_emptiness; /* so no note need say why there are no rows */
	bool is_binary;
	bool hides_addresses; /* so its file need not be private */
};

struct report {
	const struct profile *profile;
	const struct format *format;
	struct fields fields; /* none: the format's own choice */
	struct fields sort;
	size_t max_rows;
	size_t width;	       /* that the text format's rows should fit, or 0 */
	const char *separator; /* for format_separated */
	const char *saved_as;  /* a file that has the profile, or NULL */
	uint64_t nr_intervals; /* with this one; 0 for a whole run */
	bool stacks;
	bool histograms;
	bool lists_longest;
	bool quiet;
};

extern const struct format format_text, format_separated, format_csv, format_json, format_folded;
extern const struct format format_html, format_pprof, format_prometheus;

/* Those that --format takes, and NULL past the last. */
const struct format *format_at(size_t index);
/* Adds what the format needs to the keys that the user gave, if any, for a new recording. */
void format_complete_keys(const struct format *format, struct keys *keys);
/* Has the signature that output_write() wants, and takes a report. */
void report_print(FILE *stream, const void *data);

/* The figures to show: those asked for or else the format's, and then any that are sorted by. */
struct fields report_fields(const struct report *report, bool all_by_default);
/* The same without those that only some runs measure, and then those alone. For CSV. */
struct fields report_first_fields(const struct report *report);
struct fields report_later_fields(const struct report *report);
bool report_wants_stacks(const struct report *report);
size_t report_rows(const struct report *report);

#endif
