/* What a slice says of its waiter and its holder. Each is encoded once, when it is first drawn. */
#ifndef UTIL_TIMELINE_DETAILS_H
#define UTIL_TIMELINE_DETAILS_H

#include "util/timeline/tracks.h"

enum detail {
	DETAIL_OF_WAIT, /* these two are of a waiter */
	DETAIL_OF_LOCK,
	DETAIL_OF_BLAME, /* and these of a holder */
	DETAIL_OF_HOLD,
	DETAIL_OF_UNLOCK,
	NR_DETAILS,
};

/* What the files of this folder draw with. The tapes are consecutive intervals of one run. */
struct drawing {
	struct perfetto trace;
	struct tracks tracks;
	uint64_t from, to;
	struct set details;    /* struct message */
	struct message fields; /* of the event that is being made */
};

/* The result lasts as long as the drawing does. */
const struct message *details_of_waiter(struct drawing *drawing, const struct tape_waiter *waiter,
					enum detail detail);
const struct message *details_of_holder(struct drawing *drawing, const struct tape_holder *holder,
					enum detail detail);
void details_free(struct drawing *drawing);

/* Empties the drawing's `fields`, and returns them. */
static inline struct message *drawing_new_event(struct drawing *drawing)
{
	drawing->fields.nr = 0;
	return &drawing->fields;
}

#endif
