#include "util/reader/named_stack.h"

#include <fnmatch.h>

#include "bpf/abi/types.h"
#include "util/runtime/user_stack.h"
#include "util/symbol/kernel_stack.h"

struct naming {
	const struct reader *reader;
	struct stack_pool *pool;
	VEC(const struct frame *) frames;
	enum lock_type type;
	bool starts_in_lock;
	bool truncated;
	const struct frame *user_caller;
};

static bool is_skipped(const struct reader *reader, const struct frame *frame)
{
	vec_for_each(glob, &reader->filters->skip_frames)
		if (frame->function && fnmatch(*glob, frame->function, 0) == 0)
			return true;
	return false;
}

static void add_kernel_frames(struct naming *naming, const struct raw_stack *raw)
{
	const struct reader *reader = naming->reader;
	size_t next = kernel_stack_skip_internal(reader->ksyms, raw->frames, raw->nr,
						 naming->starts_in_lock);

	next = kernel_stack_skip_sleeping(reader->ksyms, raw->frames, raw->nr, next, naming->type);
	for (; next < raw->nr && naming->frames.nr < reader->max_stack; next++) {
		struct frame frame = kernel_frame_at(reader->ksyms, raw->frames, next);

		if (naming->frames.nr ||
		    !(is_skipped(reader, &frame) ||
		      kernel_frame_is_internal(reader->ksyms, raw->frames[next])))
			vec_push(&naming->frames, pool_frame(naming->pool, &frame));
	}
	naming->truncated = next < raw->nr || raw->truncated;
}

/* Under a kernel lock's frames all are kept, since the way into the kernel is part of the story. */
static void add_user_frames(struct naming *naming, const struct raw_user_stack *raw)
{
	const struct reader *reader = naming->reader;
	size_t limit = naming->frames.nr + reader->max_stack;

	naming->truncated |= raw->truncated || !raw->nr;
	for (size_t i = 0; i < raw->nr; i++) {
		struct frame named[MAX_SOURCE_LINES];
		size_t nr = user_frame_name(&raw->frames[i], reader->lines, named);

		for (const struct frame *frame = named; frame < named + nr; frame++) {
			if (!naming->user_caller && !user_frame_is_runtime(frame) &&
			    !is_skipped(reader, frame))
				naming->user_caller = pool_frame(naming->pool, frame);
			if (naming->frames.nr == limit)
				naming->truncated = true;
			else if (naming->frames.nr ||
				 !(user_frame_is_lock_internal(frame) || is_skipped(reader, frame)))
				vec_push(&naming->frames, pool_frame(naming->pool, frame));
		}
	}
}

static struct named_stack name_frames(struct naming naming, const struct stacks *raw,
				      bool of_user_lock)
{
	struct named_stack named;
	bool has_caller;

	if (raw->kernel_stack)
		add_kernel_frames(&naming, raw->kernel_stack);
	has_caller = naming.frames.nr;
	if (raw->user_stack)
		add_user_frames(&naming, raw->user_stack);
	/* User frames alone must not pass for the caller of a kernel lock. */
	if (of_user_lock)
		has_caller = naming.frames.nr;

	named = (struct named_stack){
		.visible = pool_stack(naming.pool, naming.frames.items,
				      has_caller ? naming.frames.nr : 0,
				      has_caller && naming.truncated),
		.user_caller = naming.user_caller,
		.user_part_lost =
			raw->user_stack && (!raw->user_stack->nr ||
					    (raw->user_stack->truncated && !naming.user_caller)),
	};
	vec_free(&naming.frames);
	return named;
}

static const struct named_stack *find_stack(struct named_stacks *stacks, struct stacks raw,
					    uint16_t type, bool starts_in_lock)
{
	bool of_user_lock = TYPE_BIT(type) & TYPES_USER;
	uint64_t hash = hash_bytes(2U * type + starts_in_lock, &raw, sizeof(raw));
	struct naming naming = { stacks->reader, stacks->pool, .type = type,
				 .starts_in_lock = starts_in_lock };
	struct named_stack *stack;

	if (set_claim(&stacks->known, hash, stack))
		*stack = name_frames(naming, &raw, of_user_lock);
	return stack;
}

const struct named_stack *waiter_stack(struct named_stacks *stacks, const struct raw_key *raw)
{
	return find_stack(stacks, (struct stacks){ raw->kernel_stack, raw->user_stack }, raw->type,
			  stacks->reader->starts_in_lock);
}

const struct named_stack *holder_stack(struct named_stacks *stacks, const struct raw_key *raw)
{
	return find_stack(stacks, raw->holder, raw->type, true);
}

void named_stacks_free(struct named_stacks *stacks)
{
	set_free(&stacks->known, free);
}
