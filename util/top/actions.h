/* What each key does to the model. One table drives both that and the help. */
#ifndef UTIL_TOP_ACTIONS_H
#define UTIL_TOP_ACTIONS_H

#include "util/top/model.h"
#include "util/top/press.h"

void actions_press(struct model *model, int press);
void actions_draw_help(struct page *page);

#endif
