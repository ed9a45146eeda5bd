/* The table of formats. */
#include "util/profile/file.h"
#include "util/report/report.h"

static void print_json(FILE *stream, const struct report *report)
{
	profile_write(stream, report->profile, report->max_rows, report->nr_intervals);
}

const struct format format_json = {
	.name = "json",
	.print = print_json,
	.has_histograms = true,
	.has_longest = true,
	.streams = true,
};

static const struct format *const formats[] = {
	&format_text, &format_csv,   &format_json,	 &format_folded,
	&format_html, &format_pprof, &format_prometheus,
};

const struct format *format_at(size_t index)
{
	return index < ARRAY_SIZE(formats) ? formats[index] : NULL;
}
