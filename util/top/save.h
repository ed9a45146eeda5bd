/* Saving what `lockstat top` shows as a profile, by every key and without its text filter. */
#ifndef UTIL_TOP_SAVE_H
#define UTIL_TOP_SAVE_H

#include "util/top/model.h"

/* Puts a name with the time of day in the model's path. */
void save_suggest_path(struct model *model);
/*
 * Writes to the model's path, and logs how that went. Returns false, having done nothing, if a file
 * is there and may not be replaced.
 */
bool save_shown(const struct model *model, bool may_replace);

#endif
