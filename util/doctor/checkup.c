#include "util/doctor/checkup.h"

#include <stdarg.h>
#include <string.h>

#include "util/base/text.h"
#include "util/json/value.h"

static const char *const finding_names[] = {
	[FINDING_OK] = "ok",
	[FINDING_WARNING] = "warning",
	[FINDING_FAILED] = "failed",
	[FINDING_SKIPPED] = "skipped",
};

void checkup_add(struct checkup *checkup, const char *name, enum finding finding,
		 const char *format, ...)
{
	struct check check = { .name = name, .finding = finding };
	AUTO_FREE char *text = NULL;
	char *colon;
	va_list args;

	va_start(args, format);
	text = must_vformat(format, args);
	va_end(args);
	colon = strstr(text, ": ");
	if (colon && (finding == FINDING_WARNING || finding == FINDING_FAILED)) {
		*colon = '\0';
		check.fix = text_escaped(colon + 2);
	}
	check.detail = text_escaped(text);
	vec_push(checkup, check);
}

bool checkup_failed(const struct checkup *checkup)
{
	vec_for_each(check, checkup)
		if (check->finding == FINDING_FAILED)
			return true;
	return false;
}

void checkup_free(struct checkup *checkup)
{
	vec_for_each(check, checkup) {
		free(check->detail);
		free(check->fix);
	}
	vec_free(checkup);
}

void checkup_print_text(FILE *stream, const void *data)
{
	const struct checkup *checkup = data;

	vec_for_each(check, checkup) {
		fprintf(stream, "%-9s%-16s%s\n", finding_names[check->finding], check->name,
			check->detail);
		if (check->fix)
			fprintf(stream, "%25sfix: %s\n", "", check->fix);
	}
}

void checkup_print_json(FILE *stream, const void *data)
{
	const struct checkup *checkup = data;
	json_t *document = must(json_object()), *checks = must(json_array());

	vec_for_each(check, checkup) {
		json_t *object = must(json_object());

		json_put(object, "name", json_text(check->name));
		json_put(object, "status", json_text(finding_names[check->finding]));
		json_put(object, "detail", json_text(check->detail));
		json_put(object, "fix", json_text(check->fix));
		json_push(checks, object);
	}
	json_put(document, "format", json_text("lockstat-doctor"));
	json_put(document, "version", json_count(1));
	json_put(document, "ok", json_boolean(!checkup_failed(checkup)));
	json_put(document, "checks", checks);
	json_print(stream, document, JSON_INDENT(1));
	fputc('\n', stream);
}
