/* The lines above and below the body of the screen. */
#ifndef UTIL_TOP_FRAME_H
#define UTIL_TOP_FRAME_H

#include "util/top/model.h"

/* Each adds one line, but for the alerts: one for each thing that is amiss. */
void frame_draw_title(struct page *page, const struct model *model);
void frame_draw_alerts(struct page *page, const struct model *model);
void frame_draw_tabs(struct page *page, const struct model *model);
/* The prompt, a new message or the main keys, and then `position`. */
void frame_draw_footer(struct page *page, const struct model *model, const char *position);
/* The sums of the whole profile, or two lines with an open row's name and figures. */
void frame_draw_summary(struct page *page, const struct model *model);

#endif
