#include "util/timeline/details.h"

#include <inttypes.h>

#include "util/base/text.h"

/* A frame a line, from the innermost outwards. */
static void put_stack(struct perfetto *trace, struct message *fields, const char *argument,
		      const struct stack *stack)
{
	AUTO_FREE char *text = NULL;

	for (size_t i = 0; i < stack->nr; i++) {
		AUTO_FREE char *frame = frame_text(stack->frames[i]);

		text_append(&text, "\n", frame);
	}
	if (text && stack->truncated)
		text_append(&text, "\n", "...");
	perfetto_put_text(trace, fields, argument, text);
}

static void put_lock(struct perfetto *trace, struct message *fields,
		     const struct tape_waiter *waiter)
{
	AUTO_FREE char *addr = waiter->addr ? must_format("0x%" PRIx64, waiter->addr) : NULL;

	perfetto_put_text(trace, fields, "lock", waiter->lock);
	perfetto_put_text(trace, fields, "addr", addr);
}

static void put_wait(struct perfetto *trace, struct message *fields,
		     const struct tape_waiter *waiter)
{
	bool is_unsure = waiter->standing == STANDING_UNSURE;
	AUTO_FREE char *name = is_unsure ? must_format("unsure: %s", waiter->caller) :
					   must_format("wait: %s", waiter->lock ?: waiter->type);

	perfetto_put_name(trace, fields, is_unsure ? "unsure" : "wait", name);
	put_lock(trace, fields, waiter);
	perfetto_put_text(trace, fields, "type", waiter->type);
	perfetto_put_text(trace, fields, "caller", waiter->caller);
	put_stack(trace, fields, "stack", waiter->stack);
}

static void put_holder(struct perfetto *trace, struct message *fields,
		       const struct tape_holder *holder)
{
	perfetto_put_text(trace, fields, "holder", holder->name);
	perfetto_put_text(trace, fields, "holder_comm", holder->thread.comm);
	if (holder->thread.tid >= 0)
		perfetto_put_number(trace, fields, "holder_tid", (uint64_t)holder->thread.tid);
	perfetto_put_text(trace, fields, "cause", cause_name(holder->cause));
	put_stack(trace, fields, "holder_stack", holder->stack);
	put_stack(trace, fields, "cause_stack", holder->place);
}

/* Returns whether it is new, and so is yet to be filled in. */
static bool claim(struct drawing *drawing, const void *subject, enum detail detail,
		  struct message **fields)
{
	return set_claim(&drawing->details,
			 hash_number(0, (uintptr_t)subject * NR_DETAILS + detail), *fields);
}

const struct message *details_of_waiter(struct drawing *drawing, const struct tape_waiter *waiter,
					enum detail detail)
{
	struct message *fields;

	if (claim(drawing, waiter, detail, &fields))
		(detail == DETAIL_OF_WAIT ? put_wait : put_lock)(&drawing->trace, fields, waiter);
	return fields;
}

const struct message *details_of_holder(struct drawing *drawing, const struct tape_holder *holder,
					enum detail detail)
{
	struct perfetto *trace = &drawing->trace;
	struct message *fields;

	if (!claim(drawing, holder, detail, &fields))
		return fields;
	if (detail == DETAIL_OF_UNLOCK) {
		perfetto_put_name(trace, fields, "unlock", "unlock");
		put_stack(trace, fields, "stack", holder->stack);
		return fields;
	}
	if (detail == DETAIL_OF_HOLD) {
		AUTO_FREE char *name =
			must_format("%s: %s", holder->name, cause_name(holder->cause));

		perfetto_put_name(trace, fields, "hold", name);
	}
	put_holder(trace, fields, holder);
	return fields;
}

static void free_fields(void *fields)
{
	vec_free((struct message *)fields);
	free(fields);
}

void details_free(struct drawing *drawing)
{
	set_free(&drawing->details, free_fields);
	vec_free(&drawing->fields);
}
