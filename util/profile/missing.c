#include "util/profile/missing.h"

#include <string.h>

#define MISSING_INFO(id, ...) [id] = { __VA_ARGS__ },

const struct missing_info all_missing[NR_MISSING] = { MISSING_TABLE(MISSING_INFO) };

enum missing missing_of_name(const char *name)
{
	if (!name)
		return MISSING_NONE;
	for (enum missing reason = MISSING_OTHER; reason < NR_MISSING; reason++)
		if (strcmp(name, all_missing[reason].name) == 0)
			return reason;
	return MISSING_OTHER;
}
