#include "util/report/left_out.h"

#include <inttypes.h>

#include "util/base/text.h"
#include "util/profile/types.h"

static char *sentence(const char *verdict, const struct figures *figures, const char *how,
		      uint32_t types)
{
	AUTO_STRINGS names = { 0 };
	AUTO_FREE char *list = NULL;

	if (figures_are_empty(figures))
		return NULL;
	types_add_names(types, &names);
	list = strings_joined(&names, ",");
	return must_format("Left out as %s: %" PRIu64 " wait%s, %s (%s-Y %s shows them)", verdict,
			   figures->contended, plural(figures->contended),
			   text_of_time(figures->total).text, how, list ?: "");
}

/* A saved profile has only their sum. */
char *left_out_as_idle(const struct meta *meta)
{
	struct figures figures = { .contended = meta->idle.contended, .total = meta->idle.total };

	return sentence("idle", &figures, "tracing with ", meta_idle_types(meta));
}

char *left_out_as_unsure(const struct profile *profile)
{
	struct profile view = profile_of_unsure(profile);
	struct figures totals = profile_totals(&view);
	uint32_t types = 0;
	char *text;

	vec_for_each(entry, &view.entries)
		types |= (*entry)->types;
	text = sentence("unsure", &totals, "", types);
	figures_free(&totals);
	return text;
}
