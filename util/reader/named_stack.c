#include "util/reader/named_stack.h"

#include "util/base/text.h"
#include "util/runtime/user_stack.h"
#include "util/symbol/kernel_stack.h"

struct naming {
	struct named_stacks *stacks;
	enum lock_type type;
	size_t max_stack;
	struct judged_frames kernel, user; /* all that are known, innermost first */
	bool is_complete;		   /* the user frames reach the start of their thread */

	VEC(const struct frame *) visible;
	char *skipped;
	bool truncated;
	struct named_stack named;
};

static struct judge *judge_of(struct named_stacks *stacks)
{
	stacks->judge.rules = stacks->reader->rules;
	return &stacks->judge;
}

static void find_kernel_frames(struct naming *naming, const struct raw_stack *raw,
			       bool starts_in_lock, bool may_unlock)
{
	const struct ksyms *ksyms = naming->stacks->reader->ksyms;
	size_t caller = kernel_stack_skip_internal(ksyms, raw->frames, raw->nr, starts_in_lock);

	caller = kernel_stack_skip_sleeping(ksyms, raw->frames, raw->nr, caller, naming->type);
	if (may_unlock)
		caller = MAX(caller, kernel_stack_skip_unlock(ksyms, raw->frames, raw->nr));
	for (size_t i = 0; i < raw->nr; i++) {
		struct judged_frame item = {
			.frame = kernel_frame_at(ksyms, raw->frames, i),
			.is_skipped = i < caller || kernel_frame_is_internal(ksyms, raw->frames[i])
		};

		if (i >= caller || !kernel_frame_is_tracer(ksyms, raw->frames[i]))
			vec_push(&naming->kernel, item);
	}
	naming->truncated = raw->truncated;
}

static void find_user_frames(struct naming *naming, const struct raw_user_stack *raw)
{
	bool is_lost_in_jit = false;

	for (size_t i = 0; i < raw->nr && !is_lost_in_jit; i++) {
		const struct user_frame *from = &raw->frames[i];
		struct frame named[MAX_SOURCE_LINES];
		size_t nr = user_frame_name(from, naming->stacks->reader->lines, named);

		for (const struct frame *frame = named; frame < named + nr; frame++)
			vec_push(&naming->user,
				 (struct judged_frame){ *frame, from->dso,
							.is_interrupted = i && from->dso &&
									  !from->is_return });
		/* The frames after this one would have no names either. */
		is_lost_in_jit = from->dso && dso_is_absent_jit_map(from->dso);
	}
	naming->is_complete = !raw->truncated && raw->nr && !is_lost_in_jit;
	naming->truncated |= !naming->is_complete;
	naming->named.has_user_part = true;
	if (raw->nr && raw->frames[raw->nr - 1].dso && !is_lost_in_jit)
		naming->named.missing = raw->frames[raw->nr - 1].dead_end;
}

/* Takes the ruling for the stack's own, and lists the functions that come before its caller. */
static void follow(struct naming *naming, const struct judged_frames *frames, struct ruling ruling)
{
	naming->named.rule = ruling.rule;
	naming->named.is_doubtful = ruling.is_doubtful;
	for (size_t i = 0; i < ruling.caller; i++)
		if (frames->items[i].frame.function)
			text_append(
				&naming->skipped, "\n",
				pool_string(naming->stacks->pool, frames->items[i].frame.function));
}

static void show(struct naming *naming, const struct judged_frames *frames, size_t first)
{
	size_t nr = MIN(frames->nr - first, naming->max_stack);

	for (size_t i = first; i < first + nr; i++)
		vec_push(&naming->visible,
			 pool_frame(naming->stacks->pool, &frames->items[i].frame));
	naming->truncated |= first + nr < frames->nr;
}

static const struct frame *taker_of(struct stack_pool *pool, const struct judged_frame *item)
{
	const struct frame *frame = &item->frame;

	if (frame->function)
		return pool_frame(pool, &(struct frame){ .function = frame->function });
	if (!item->dso || !frame->address)
		return NULL;
	return pool_frame(
		pool, &(struct frame){ .dso = frame->dso,
				       .address = dso_function_start(item->dso, frame->address) ?:
							  frame->address,
				       .build_id = frame->build_id,
				       .missing = frame->missing });
}

/* A library's own thread has no code but the library's, and then that is its caller after all. */
static size_t first_outside_c_library(const struct judged_frames *frames)
{
	for (size_t i = 0; i < frames->nr; i++)
		if (frames->items[i].frame.dso && !user_frame_is_c_library(&frames->items[i].frame))
			return frames->items[i].is_skipped_by_user ? frames->nr : i;
	return frames->nr;
}

/* Under a kernel lock's frames all are kept, since the way into the kernel is part of the story. */
static struct ruling add_user_frames(struct naming *naming, bool of_user_lock)
{
	struct ruling ruling = judge_stack(judge_of(naming->stacks), &naming->user, naming->type);
	const struct judged_frames *frames = &naming->user;
	struct stack_pool *pool = naming->stacks->pool;

	for (size_t i = of_user_lock ? ruling.caller : 0;
	     i < frames->nr && !naming->named.user_caller; i++)
		if (!frames->items[i].is_skipped && !user_frame_is_runtime(&frames->items[i].frame))
			naming->named.user_caller = pool_frame(pool, &frames->items[i].frame);
	naming->named.user_part_lost =
		naming->named.has_user_part && !naming->is_complete && !naming->named.user_caller;
	if (!of_user_lock) {
		show(naming, frames, 0);
		return ruling;
	}
	if (ruling.caller == frames->nr && naming->is_complete)
		ruling.caller = first_outside_c_library(frames);
	follow(naming, frames, ruling);
	if (ruling.caller < frames->nr)
		naming->named.taker = taker_of(pool, &frames->items[ruling.caller]);
	show(naming, frames, ruling.caller);
	return ruling;
}

/* Makes naming->named, and returns the ruling on the frames of the lock's own space. */
static struct ruling finish(struct naming *naming)
{
	bool of_user_lock = TYPE_BIT(naming->type) & TYPES_USER, has_caller;
	struct ruling of_kernel =
			      judge_stack(judge_of(naming->stacks), &naming->kernel, naming->type),
		      of_user;

	follow(naming, &naming->kernel, of_kernel);
	show(naming, &naming->kernel, of_kernel.caller);
	has_caller = naming->visible.nr;
	of_user = add_user_frames(naming, of_user_lock);
	/* User frames alone must not pass for the caller of a kernel lock. */
	has_caller |= of_user_lock && naming->visible.nr;
	naming->named.visible = pool_stack_after(
		naming->stacks->pool, naming->skipped, naming->visible.items,
		has_caller ? naming->visible.nr : 0, has_caller && naming->truncated,
		has_caller || of_user_lock ? naming->named.missing : MISSING_NONE);
	return of_user_lock ? of_user : of_kernel;
}

static void naming_free(struct naming *naming)
{
	vec_free(&naming->kernel);
	vec_free(&naming->user);
	vec_free(&naming->visible);
	free(naming->skipped);
}

static const struct named_stack *find_stack(struct named_stacks *stacks, struct stacks raw,
					    uint16_t type, bool starts_in_lock, bool may_unlock)
{
	uint64_t hash = hash_bytes(4U * type + 2U * may_unlock + starts_in_lock, &raw, sizeof(raw));
	struct naming naming = { stacks, type, .max_stack = stacks->reader->max_stack };
	struct named_stack *stack;

	if (!set_claim(&stacks->known, hash, stack))
		return stack;
	if (raw.kernel_stack)
		find_kernel_frames(&naming, raw.kernel_stack, starts_in_lock, may_unlock);
	if (raw.user_stack)
		find_user_frames(&naming, raw.user_stack);
	finish(&naming);
	*stack = naming.named;
	naming_free(&naming);
	return stack;
}

const struct named_stack *waiter_stack(struct named_stacks *stacks, const struct raw_key *raw)
{
	return find_stack(stacks, (struct stacks){ raw->kernel_stack, raw->user_stack }, raw->type,
			  stacks->reader->starts_in_lock, false);
}

const struct named_stack *holder_stack(struct named_stacks *stacks, struct stacks raw,
				       enum lock_type type)
{
	return find_stack(stacks, raw, (uint16_t)type, true, true);
}

const struct named_stack *place_stack(struct named_stacks *stacks, struct stacks raw,
				      enum lock_type type)
{
	return find_stack(stacks, raw, (uint16_t)type, false, false);
}

bool named_stacks_skip(struct named_stacks *stacks, const struct frame *frame)
{
	return judge_skips(judge_of(stacks), frame, LOCK_FUTEX);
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

static void add_saved_frame(struct naming *naming, const struct frame *saved)
{
	struct named_stacks *stacks = naming->stacks;
	bool lacks = !saved->function || wants_lines(stacks->reader, saved);
	struct dso *dso = lacks && stacks->dsos && !saved->kernel && saved->dso && saved->build_id ?
				  named_stacks_dso(stacks, saved) :
				  NULL;
	struct frame named[MAX_SOURCE_LINES];
	size_t nr = dso ? look_up_saved(stacks->reader, dso, saved, named) : 0;

	if (!nr)
		vec_push(saved->kernel ? &naming->kernel : &naming->user,
			 (struct judged_frame){ .frame = *saved });
	for (size_t i = 0; i < nr; i++)
		vec_push(&naming->user, (struct judged_frame){ named[i], .dso = dso });
}

/* Only their names were saved, so a rule that needs their files or their language cannot match. */
static void add_saved_skipped(struct naming *naming, const char *skipped, bool in_kernel)
{
	AUTO_FREE char *lines = skipped ? must_strdup(skipped) : NULL;

	for (char *rest = lines; rest;) {
		struct frame frame = { pool_string(naming->stacks->pool, strsep(&rest, "\n")),
				       .kernel = in_kernel };

		vec_push(in_kernel ? &naming->kernel : &naming->user,
			 (struct judged_frame){ frame, .is_skipped = true });
	}
}

const struct named_stack *saved_stack(struct named_stacks *stacks, const struct stack *saved,
				      enum lock_type type)
{
	struct naming naming = { stacks,
				 type,
				 SIZE_MAX,
				 .is_complete = !saved->truncated && saved->nr,
				 .truncated = saved->truncated,
				 .named = { .has_user_part = true, .missing = saved->missing } };
	bool in_kernel = TYPE_BIT(type) & TYPES_KERNEL;
	struct named_stack *stack;
	struct ruling ruling;

	if (!set_claim(&stacks->known, hash_number(type, (uintptr_t)saved), stack))
		return stack;
	add_saved_skipped(&naming, saved->skipped, in_kernel);
	for (size_t i = 0; i < saved->nr; i++)
		add_saved_frame(&naming, saved->frames[i]);
	ruling = finish(&naming);
	*stack = naming.named;
	/* The recording knew more of the skipped frames, so a built-in rule needs a frame that is
	 * new. */
	if (ruling.rule && ruling.rule->is_builtin &&
	    (in_kernel || !naming.user.items[ruling.at].dso))
		stack->rule = NULL;
	naming_free(&naming);
	return stack;
}

void named_stacks_free(struct named_stacks *stacks)
{
	judge_free(&stacks->judge);
	set_free(&stacks->files, NULL);
	set_free(&stacks->known, free);
}
