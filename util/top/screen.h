/* The whole screen, as a page. */
#ifndef UTIL_TOP_SCREEN_H
#define UTIL_TOP_SCREEN_H

#include "util/top/model.h"

/*
 * Gives exactly `height` lines, for the caller to release with page_free(). Brings the model's
 * scrolling within what there is to show.
 */
struct page screen_draw(struct model *model, size_t width, size_t height);

#endif
