/* The results of `lockstat doctor`: what works on this machine, and how to fix the rest. */
#ifndef UTIL_DOCTOR_CHECKUP_H
#define UTIL_DOCTOR_CHECKUP_H

#include <stdio.h>

#include "util/base/vec.h"

enum finding {
	FINDING_OK,
	FINDING_WARNING, /* lockstat works, without one feature or with a blind spot */
	FINDING_FAILED,
	FINDING_SKIPPED,
};

struct check {
	const char *name;
	enum finding finding;
	char *detail;
	char *fix; /* NULL where nothing needs fixing */
};

/* All zeros is an empty one. It owns the checks' texts. */
struct checkup {
	VEC_MEMBERS(struct check);
};

/*
 * Adds a check. The text of a warning or a failure is "cause: fix", as lockstat's error messages
 * are.
 */
void checkup_add(struct checkup *checkup, const char *name, enum finding finding,
		 const char *format, ...) PRINTF_LIKE(4);
bool checkup_failed(const struct checkup *checkup);
void checkup_free(struct checkup *checkup);

/* Each adds its checks. The last two are skipped if an earlier check has failed. */
void checkup_kernel(struct checkup *checkup);
void checkup_self_test(struct checkup *checkup);
void checkup_lock_members(struct checkup *checkup);

/* These have the signature that output_write() wants, and take a checkup. */
void checkup_print_text(FILE *stream, const void *data);
void checkup_print_json(FILE *stream, const void *data);

#endif
