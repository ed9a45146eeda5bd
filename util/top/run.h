/* `lockstat top` from start to end. Each takes a model from model_new(), with its messages held. */
#ifndef UTIL_TOP_RUN_H
#define UTIL_TOP_RUN_H

#include "util/request.h"
#include "util/top/model.h"

/* `first` is the view to start with, if it has keys. The request has every key, and an interval. */
enum status top_trace(struct model *model, const struct request *request, const struct keys *first);
/* Takes over the profile, which must be able to answer `first`. */
enum status top_browse(struct model *model, const char *name, struct profile *profile,
		       const struct keys *first);

#endif
