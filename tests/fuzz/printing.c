/* Using what a parser has accepted, since a bad value may do its harm only then. */
#include "tests/fuzz/support.h"

#include <ctype.h>
#include <string.h>

#include "util/explain/text.h"
#include "util/profile/file.h"
#include "util/report/notes.h"
#include "util/report/report.h"

void touch_text(const char *text)
{
	volatile size_t length UNUSED = text ? strlen(text) : 0;
}

/* Tabs indent, and CSV ends its lines with both a return and a newline. */
static bool has_controls(const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (iscntrl((unsigned char)text[i]) && text[i] != '\n' && text[i] != '\t' &&
		    (text[i] != '\r' || text[i + 1] != '\n'))
			return true;
	return false;
}

static char *written(void (*print)(FILE *stream, const void *data), const void *data, size_t *size)
{
	char *bytes;
	FILE *stream = must(open_memstream(&bytes, size));

	print(stream, data);
	expect(fclose(stream) == 0);
	return bytes;
}

char *printed(void (*print)(FILE *stream, const void *data), const void *data)
{
	size_t size;
	char *text = written(print, data, &size);

	expect(!has_controls(text, size));
	return text;
}

void print_every_format(struct profile *profile)
{
	static const struct format *const formats[] = {
		&format_text, &format_separated,  &format_csv,	       &format_folded,
		&format_html, &format_prometheus, &format_explanation,
	};
	struct report report = { .profile = profile,
				 .format = &format_json,
				 .max_rows = SIZE_MAX,
				 .separator = ",",
				 .stacks = true,
				 .histograms = true };
	struct profile *again = NULL;
	AUTO_FREE char *json = NULL;

	profile_sort(profile, &report.sort);
	json = printed(report_print, &report);
	expect(profile_parse("the output", json, strlen(json), &again) == STATUS_OK);
	profile_free(again);

	array_for_each(field, all_fields)
		fields_add(&report.fields, field);
	array_for_each(format, formats) {
		report.format = *format;
		free(printed(report_print, &report));
	}
	report.format = &format_pprof;
	free(written(report_print, &report, &(size_t){ 0 }));
	notes_on_loss(profile);
	notes_on_gaps(profile, true);
	notes_on_emptiness(profile);
}
