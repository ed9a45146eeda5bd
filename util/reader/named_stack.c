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
	size_t limit;
	struct named_stack named;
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

/* `dso` is NULL unless the frame has just been looked up in it. */
static void note_taker(struct naming *naming, const struct frame *frame, struct dso *dso)
{
	struct frame taker = { .function = frame->function };

	if (!frame->function && (!dso || !frame->address))
		return;
	if (!frame->function)
		taker = (struct frame){ .dso = frame->dso,
					.address = dso_function_start(dso, frame->address) ?:
							   frame->address,
					.build_id = frame->build_id,
					.missing = frame->missing };
	naming->named.taker = pool_frame(naming->pool, &taker);
}

/* Under a kernel lock's frames all are kept, since the way into the kernel is part of the story. */
static void add_user_frame(struct naming *naming, const struct frame *frame, struct dso *dso)
{
	bool is_ignored = is_skipped(naming->reader, frame);

	/* A static C library's helpers can be called anything, and show by what has called them. */
	if (naming->frames.nr == 1 && !naming->frames.items[0]->kernel &&
	    user_frame_is_c_lock_function(frame) && naming->frames.items[0]->function) {
		naming->frames.nr = 0;
		naming->named = (struct named_stack){ 0 };
	}
	if (!naming->named.user_caller && !user_frame_is_runtime(frame) && !is_ignored)
		naming->named.user_caller = pool_frame(naming->pool, frame);
	if (naming->frames.nr == naming->limit) {
		naming->truncated = true;
	} else if (naming->frames.nr || !(user_frame_is_lock_internal(frame) || is_ignored)) {
		if (!naming->frames.nr)
			note_taker(naming, frame, dso);
		vec_push(&naming->frames, pool_frame(naming->pool, frame));
	}
}

static void add_user_frames(struct naming *naming, const struct raw_user_stack *raw)
{
	naming->limit = naming->frames.nr + naming->reader->max_stack;
	for (size_t i = 0; i < raw->nr; i++) {
		struct frame named[MAX_SOURCE_LINES];
		size_t nr = user_frame_name(&raw->frames[i], naming->reader->lines, named);

		for (const struct frame *frame = named; frame < named + nr; frame++)
			add_user_frame(naming, frame, raw->frames[i].dso);
	}
	naming->truncated |= raw->truncated || !raw->nr;
	naming->named.has_user_part = true;
	naming->named.user_part_lost = !raw->nr || (raw->truncated && !naming->named.user_caller);
	if (raw->nr && raw->frames[raw->nr - 1].dso)
		naming->named.missing = raw->frames[raw->nr - 1].dead_end;
}

/* User frames alone must not pass for the caller of a kernel lock. */
static struct named_stack finish(struct naming *naming, bool of_user_lock)
{
	bool has_caller = naming->frames.nr && (of_user_lock || naming->frames.items[0]->kernel);

	naming->named.visible =
		pool_stack(naming->pool, naming->frames.items, has_caller ? naming->frames.nr : 0,
			   has_caller && naming->truncated,
			   has_caller || of_user_lock ? naming->named.missing : MISSING_NONE);
	vec_free(&naming->frames);
	return naming->named;
}

static const struct named_stack *find_stack(struct named_stacks *stacks, struct stacks raw,
					    uint16_t type, bool starts_in_lock)
{
	bool of_user_lock = TYPE_BIT(type) & TYPES_USER;
	uint64_t hash = hash_bytes(2U * type + starts_in_lock, &raw, sizeof(raw));
	struct naming naming = { stacks->reader, stacks->pool, .type = type,
				 .starts_in_lock = starts_in_lock };
	struct named_stack *stack;

	if (!set_claim(&stacks->known, hash, stack))
		return stack;
	if (raw.kernel_stack)
		add_kernel_frames(&naming, raw.kernel_stack);
	if (raw.user_stack)
		add_user_frames(&naming, raw.user_stack);
	*stack = finish(&naming, of_user_lock);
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

bool named_stacks_skip(const struct named_stacks *stacks, const struct frame *frame)
{
	return user_frame_is_lock_internal(frame) || is_skipped(stacks->reader, frame);
}

static bool wants_lines(const struct reader *reader, const struct frame *saved)
{
	return reader->lines && (!saved->file || saved->missing == MISSING_DWO);
}

struct dso *named_stacks_dso(struct named_stacks *stacks, const struct frame *frame)
{
	uint64_t hash = hash_string(hash_string(0, frame->dso), frame->build_id);
	struct dso *dso = set_find(&stacks->files, hash, NULL, NULL);

	if (dso)
		return dso;
	dso = dsos_get_build(stacks->dsos, frame->dso, frame->build_id, NULL);
	return set_add_once(&stacks->files, hash, dso);
}

/*
 * An address and a file offset agree within a page, so their difference tells whether the offset is
 * that of a return. An older profile has no addresses, and nearly all of its frames are returns.
 */
static size_t look_up_saved(const struct reader *reader, struct dso *dso, const struct frame *saved,
			    struct frame named[MAX_SOURCE_LINES])
{
	bool is_return = !saved->address || (saved->offset - saved->address) % SMALLEST_PAGE;
	uint64_t address = saved->address;
	struct frame *last;
	size_t nr;

	if (!address &&
	    (saved->function || !dso_address_of_offset(dso, saved->offset - 1, &address)))
		return 0;
	nr = user_code_name(dso, address, is_return, wants_lines(reader, saved), named);
	last = &named[nr - 1];
	if (!last->function && (saved->function || last->missing == MISSING_FILE))
		return 0;
	if (saved->function || !last->function)
		last->offset = saved->offset;
	if (saved->file && !last->file) {
		last->file = saved->file;
		last->line = saved->line;
		last->missing = saved->function ? saved->missing : last->missing;
	}
	last->function = saved->function ?: last->function;
	return nr;
}

static void add_saved_frame(struct named_stacks *stacks, struct naming *naming,
			    const struct frame *saved)
{
	bool lacks = !saved->function || wants_lines(stacks->reader, saved);
	struct dso *dso = lacks && !saved->kernel && saved->dso && saved->build_id ?
				  named_stacks_dso(stacks, saved) :
				  NULL;
	struct frame named[MAX_SOURCE_LINES];
	size_t nr = dso ? look_up_saved(stacks->reader, dso, saved, named) : 0;

	if (saved->kernel)
		vec_push(&naming->frames, pool_frame(naming->pool, saved));
	else if (!nr)
		add_user_frame(naming, saved, NULL);
	for (size_t i = 0; i < nr; i++)
		add_user_frame(naming, &named[i], dso);
}

const struct named_stack *saved_stack(struct named_stacks *stacks, const struct stack *saved,
				      bool of_user_lock)
{
	struct naming naming = { stacks->reader, stacks->pool, .truncated = saved->truncated,
				 .limit = SIZE_MAX };
	struct named_stack *stack;

	if (!set_claim(&stacks->known, hash_number(of_user_lock, (uintptr_t)saved), stack))
		return stack;
	for (size_t i = 0; i < saved->nr; i++)
		add_saved_frame(stacks, &naming, saved->frames[i]);
	naming.named.has_user_part = true;
	naming.named.user_part_lost = saved->truncated && !naming.named.user_caller;
	naming.named.missing = saved->missing;
	*stack = finish(&naming, of_user_lock);
	return stack;
}

void named_stacks_free(struct named_stacks *stacks)
{
	set_free(&stacks->files, NULL);
	set_free(&stacks->known, free);
}
