/* The texts that scroll in the middle of the screen. Each adds all its lines to a page. */
#ifndef UTIL_TOP_DETAILS_H
#define UTIL_TOP_DETAILS_H

#include "util/profile/profile.h"
#include "util/top/backlog.h"
#include "util/top/page.h"

void details_draw_stacks(struct page *page, const struct entry *row);
void details_draw_histogram(struct page *page, const struct figures *figures);
void details_draw_blocked(struct page *page, const struct profile *profile);
void details_draw_backlog(struct page *page, const struct backlog *backlog);

#endif
