#include "util/report/html.h"

#include <string.h>

#include "util/base/embed.h"

#define PART(name) FILE_BYTES("util/report/html/" name)

EMBED(html_page, PART("page.html"));
EMBED(html_style, PART("style.css"));
/* clang-format off */
EMBED(html_script,
      PART("common.js") PART("keyboard.js") PART("fields.js") PART("search.js") PART("causes.js")
      PART("findings.js") PART("summary.js") PART("over_time.js") PART("histogram.js")
      PART("glossary.js") PART("table.js") PART("unsure.js") PART("longest.js") PART("tree.js")
      PART("flame.js") PART("main.js"));
/* clang-format on */

/* Only a '<' can end a script element or open a comment in it, and JSON has one only in strings. */
static void print_data(FILE *stream, const char *json)
{
	for (const char *c = json; *c; c++) {
		if (*c == '<')
			fputs("\\u003c", stream);
		else
			putc_unlocked(*c, stream);
	}
}

/* Prints the page up to a mark, and returns what follows the mark. */
static const char *print_until(FILE *stream, const char *page, const char *mark)
{
	const char *at = strstr(page, mark);

	fwrite(page, 1, at ? (size_t)(at - page) : strlen(page), stream);
	return at ? at + strlen(mark) : "";
}

void html_print_page(FILE *stream, const char *json)
{
	const char *rest = print_until(stream, html_page, "@STYLE@");

	fputs(html_style, stream);
	rest = print_until(stream, rest, "@DATA@");
	print_data(stream, json);
	rest = print_until(stream, rest, "@SCRIPT@");
	fputs(html_script, stream);
	fputs(rest, stream);
}
