#include "util/timeline/holds.h"

/* So many pieces are sorted at once. A hold whose pieces come further apart is drawn as several. */
#define MAX_PENDING (1U << 17)

struct hold_slice {
	uint64_t lock_id;
	uint64_t from, to;
	const struct tape_waiter *waiter;
	const struct tape_holder *holder;
	enum hold_piece kind; /* of its last piece */
};

static int compare_pieces(const void *left, const void *right)
{
	const struct hold_slice *a = left, *b = right;

	return COMPARE(a->from, b->from)	       ?:
		       COMPARE(a->lock_id, b->lock_id) ?:
							 COMPARE(b->to, a->to);
}

static bool is_open(const struct hold_slice *hold)
{
	return hold->kind >= PIECE_UNFINISHED;
}

/* Each waiter tells of a hold that is still going on, and of an ended one only what is new. */
static bool continues(const struct hold_slice *hold, const struct hold_slice *piece)
{
	if (hold->kind == PIECE_ONGOING)
		return piece->kind == PIECE_ONGOING &&
		       piece->holder->thread.id == hold->holder->thread.id;
	return hold->to == piece->from &&
	       (hold->kind == PIECE_BEFORE || piece->kind == PIECE_AFTER);
}

/* Leaves each hold in its first piece, and makes the others empty. */
static void join_pieces(struct hold_slices *slices)
{
	struct latest {
		struct hold_slice *hold;
	} * latest;
	struct set by_lock = { 0 };

	vec_for_each(piece, &slices->pending) {
		struct hold_slice *hold;

		if (set_claim(&by_lock, hash_number(0, piece->lock_id), latest) ||
		    !continues(latest->hold, piece)) {
			latest->hold = piece;
			continue;
		}
		hold = latest->hold;
		if (piece->to - piece->from > hold->to - hold->from)
			hold->holder = piece->holder;
		hold->to = MAX(hold->to, piece->to);
		hold->kind = piece->kind;
		piece->to = piece->from;
	}
	set_free(&by_lock, free);
}

static void draw_hold(struct drawing *drawing, const struct hold_slice *hold)
{
	struct message *fields = drawing_new_event(drawing);
	uint64_t from = MAX(hold->from, drawing->from);

	if (from >= hold->to)
		return;
	message_put_fields(fields, details_of_holder(drawing, hold->holder, DETAIL_OF_HOLD));
	message_put_fields(fields, details_of_waiter(drawing, hold->waiter, DETAIL_OF_LOCK));
	if (from > hold->from)
		perfetto_put_number(&drawing->trace, fields, "earlier_ns", from - hold->from);
	if (is_open(hold))
		perfetto_put_text(&drawing->trace, fields, "end", "unfinished");
	lanes_add(&tracks_of_lock(&drawing->tracks, hold->waiter)->holds, &drawing->trace, from,
		  hold->to, fields);
}

/* The latest are kept, since more pieces of those may come. */
static void draw_all_but(struct hold_slices *slices, size_t kept)
{
	size_t drawn = slices->pending.nr - kept;

	vec_sort(&slices->pending, compare_pieces);
	join_pieces(slices);
	for (size_t i = 0; i < drawn; i++)
		draw_hold(slices->drawing, &slices->pending.items[i]);
	vec_keep(&slices->pending, hold,
		 hold >= slices->pending.items + drawn && hold->from < hold->to);
}

void hold_slices_add(struct hold_slices *slices, const struct tape *tape, const struct mark *piece,
		     bool is_last_tape)
{
	const struct tape_waiter *waiter = &tape->waiters.items[piece->waiter];

	if (piece->detail == PIECE_ONGOING && !is_last_tape)
		return;
	vec_push(&slices->pending,
		 (struct hold_slice){ waiter->lock_id, piece->start, piece->start + piece->ns,
				      waiter, &tape->holders.items[piece->holder], piece->detail });
	if (slices->pending.nr == MAX_PENDING)
		draw_all_but(slices, MAX_PENDING / 4);
}

void hold_slices_close(struct hold_slices *slices)
{
	draw_all_but(slices, 0);
	vec_free(&slices->pending);
}
