/* A report's stacks as the formats that draw graphs of them see them. */
#ifndef UTIL_REPORT_PATHS_H
#define UTIL_REPORT_PATHS_H

#include "util/report/report.h"

/* The frame that stands for those of a stack that were not recorded. */
#define NAME_TRUNCATED "[truncated]"

/* Some of a row's waits, and the way to them. */
struct path {
	size_t row;
	const struct entry *entry;
	const struct figures *figures;
	/* From the caller outwards, and never none: what is missing has a frame that says so. */
	VEC(const struct frame *) frames;
};

/* Covers all the waits of the rows shown. A path lasts for the call, and its frames for good. */
void paths_visit(const struct report *report, void (*visit)(const struct path *path, void *context),
		 void *context);
/* Whether the rows shown have their holders' stacks beside their waiters'. */
bool paths_have_holders(const struct report *report);
/* As paths_visit(), for those stacks of the holders. */
void paths_visit_holders(const struct report *report,
			 void (*visit)(const struct path *path, void *context), void *context);
/* The name of the thread or process that waited, or NULL if the rows do not say. */
const char *path_task(const struct path *path);
/* Without the offset, so that a function is one box wherever it calls. The caller frees it. */
char *path_frame_name(const struct frame *frame);

#endif
