/* From the record of a futex wait to its kind of lock, its key and its row. */
#include "util/live/user_state.h"

#include <linux/futex.h>

#include "util/live/blame.h"

static const struct raw_lock *intern_lock(struct tally *tally, const struct process *process,
					  const struct futex_record *record, uint64_t address)
{
	struct raw_lock lock = { .address = address, .shared = record->shared_inode };

	if (lock.shared)
		lock.id = hash_number(hash_number(record->shared_device, record->shared_inode),
				      record->shared_offset - (record->address - address));
	else
		lock.id = hash_number(process->serial, address);
	lock.place = address_space_data(process->space, address);
	/* A library that is loaded where another was has locks of its own. */
	lock.id = hash_number(lock.id, (uintptr_t)lock.place.dso);
	return tally_lock(tally, &lock);
}

/* Any other futex's words only happen to look like a mutex's. */
static bool names_its_owner(const struct futex_record *record, enum lock_type type)
{
	return type == LOCK_PTHREAD_MUTEX || record->command == FUTEX_LOCK_PI ||
	       record->command == FUTEX_LOCK_PI2;
}

static struct raw_key futex_key(struct user_trace *user, const struct futex_record *record,
				const struct futex_kind *kind, const struct unwound *stack,
				uint32_t words)
{
	const struct request *request = user->request;
	bool by_lock = words & KEY_WORDS_OF(lock) || keys_name_locks(&request->keys) ||
		       request->filters.locks.nr;
	struct tally *tally = user->drain->tally;
	struct raw_key key;

	if (!names_its_owner(record, kind->type))
		words &= ~KEY_WORDS_OF(owner);
	key = drain_key(user->drain, &record->key, words, record->start);
	key.type = (uint16_t)kind->type;
	/* A lock on the heap is named after its callers. */
	if (request_needs_stacks(request) || by_lock || !stack->nr)
		key.user_stack =
			tally_user_stack(tally, stack->frames, stack->nr, stack->truncated);
	if (by_lock) {
		key.user_lock = intern_lock(tally, processes_of(user->processes, &record->head),
					    record, kind->lock);
		key.overflow |= !key.user_lock;
	}
	return key;
}

static void note_blocked(struct user_trace *user, const struct futex_record *record,
			 const struct futex_kind *kind, const struct unwound *stack)
{
	const struct task_ref nobody = { 0 };

	if (record->asleep)
		drain_add_blocked(
			user->drain,
			futex_key(user, record, kind, stack, user->drain->probe->config.slot_words),
			names_its_owner(record, kind->type) ? &record->last_owner : &nobody,
			record->duration, true);
}

void futex_wait_read(struct user_trace *user, const struct futex_record *record)
{
	static const enum wait_end ends[] = { [FUTEX_WOKEN] = WAIT_ACQUIRED,
					      [FUTEX_GAVE_UP] = WAIT_ABORTED,
					      [FUTEX_UNFINISHED] = WAIT_UNFINISHED,
					      [FUTEX_ONGOING] = WAIT_ONGOING };
	struct futex_call call = { record->address, record->command, record->value };
	struct held_wait wait = { .lock = blame_futex_id(record),
				  .start = record->start,
				  .ns = record->duration,
				  .charged = record->charged,
				  .end = ends[record->end] };
	struct drain *drain = user->drain;
	struct futex_kind kind;
	struct unwound stack;

	user_unwind(user, &record->head, &record->stack, &stack);
	kind = futex_kind_of(user->kinds, &call, stack.frames, stack.nr);
	if (!(TYPE_BIT(kind.type) & (user->request->filters.types ?: ~TYPES_IDLE))) {
		if (TYPE_BIT(kind.type) & TYPES_IDLE) {
			user->counts.idle_waits += wait.end != WAIT_ONGOING;
			user->counts.idle_ns += wait.ns - wait.charged;
		}
		/* Without its stack it may have been of any type, a wanted one too. */
		drain->tally->lost[LOST_SLOT] += !stack.nr && wait.end != WAIT_ONGOING;
		return;
	}
	wait.key = futex_key(user, record, &kind, &stack, drain->probe->config.key_words);
	drain_add_wait(drain, &wait, 0);
	note_blocked(user, record, &kind, &stack);
}
