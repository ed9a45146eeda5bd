#include "util/report/prose.h"

#include <ctype.h>
#include <string.h>

#include "util/base/macros.h"

/* Sentences are broken at this width even on a wider terminal. */
#define PROSE_WIDTH 100

/* A time stays on one line with its unit. */
static size_t word_length(const char *text)
{
	size_t length = strcspn(text, " "), unit;

	if (!length || !text[length] || !isdigit((unsigned char)text[length - 1]))
		return length;
	unit = strspn(text + length + 1, "mnus");
	if (!unit || unit > 2 || isalpha((unsigned char)text[length + 1 + unit]))
		return length;
	return length + 1 + strcspn(text + length + 1, " ");
}

void prose_print(FILE *stream, size_t width, const char *lead, const char *text)
{
	size_t indent = strlen(lead), used = indent;

	width = MIN(width ?: PROSE_WIDTH, PROSE_WIDTH);
	fputs(lead, stream);
	for (size_t length; (length = word_length(text += strspn(text, " "))); text += length) {
		if (used > indent && used + 1 + length > width) {
			fprintf(stream, "\n%*s", (int)indent, "");
			used = indent;
		} else if (used > indent) {
			fputc(' ', stream);
			used++;
		}
		fprintf(stream, "%.*s", (int)length, text);
		used += length;
	}
	fputc('\n', stream);
}
