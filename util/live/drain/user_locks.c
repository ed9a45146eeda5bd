#include "util/live/drain/user_locks.h"

#include <linux/futex.h>
#include <string.h>

enum lock_type user_lock_type(struct futex_kinds *kinds, enum lock_type type, uint32_t call_flags,
			      const struct user_frame *frames, size_t nr)
{
	struct futex_call call = { 0, call_flags & CALL_COMMAND, !!(call_flags & CALL_HAS_VALUE) };

	return type == LOCK_FUTEX ? futex_kind_of(kinds, &call, frames, nr).type : type;
}

bool user_lock_names_owner(enum lock_type type, uint32_t call_flags)
{
	uint32_t command = call_flags & CALL_COMMAND;

	return type == LOCK_PTHREAD_MUTEX || !(TYPE_BIT(type) & TYPES_FUTEX) ||
	       command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
}

static struct raw_lock *futex_lock(struct futex_kinds *kinds, struct ring *ring,
				   const struct user_stack_record *record,
				   const struct unwound *stack)
{
	const struct user_call *call = &record->call;
	const struct process *process =
		processes_of(ring->processes, process_of_record(&record->head));
	struct futex_call futex = { call->address, call->flags & CALL_COMMAND, call->value };
	uint64_t address = futex_kind_of(kinds, &futex, stack->frames, stack->nr).lock;
	struct raw_lock lock = { .address = address,
				 .place = address_space_data(process->space, address),
				 .shared = call->inode };

	/* In a file, all processes share the memory. */
	lock.id = call->inode ? hash_number(hash_number(call->device, call->inode),
					    call->offset - (call->address - address)) :
				hash_number(process->serial, address);
	/* A library that is loaded where another was has locks of its own. */
	lock.id = hash_number(lock.id, (uintptr_t)lock.place.dso);
	return must_copy(&lock, sizeof(lock));
}

/* A lock that is known by a text, and not by its place in memory. */
static struct raw_lock *described_lock(uint64_t seed, const char *text)
{
	struct raw_lock *lock = must_alloc(1, sizeof(*lock) + strlen(text) + 1);

	lock->id = hash_string(seed, text);
	lock->shared = true;
	lock->object_size = *text ? strlen(text) + 1 : 0;
	memcpy(lock->object, text, lock->object_size);
	return lock;
}

struct raw_lock *user_lock_new(struct futex_kinds *kinds, struct ring *ring,
			       const struct user_stack_record *record, const struct unwound *stack,
			       const char *path)
{
	const struct user_call *call = &record->call;
	AUTO_FREE char *object = announcers_lock_name(&ring->announcers, call->event);
	struct raw_lock *lock;

	if (object || call->type == LOCK_USER_SLEEP) {
		lock = described_lock(call->event.announcer, object ?: "");
		lock->object_is_name = true;
		return lock;
	}
	if (call->type == LOCK_FUTEX)
		return futex_lock(kinds, ring, record, stack);
	object = call->type == LOCK_FILE ?
			 must_strdup(path ?: "") :
			 must_format("semaphore %llu of set %llu", call->offset, call->address);
	/* A deleted file's inode number is soon another's, and then only the path differs. */
	lock = described_lock(hash_number(hash_number(call->device, call->inode), call->type),
			      object);
	lock->address = call->address;
	lock->object_is_name = call->type == LOCK_FILE;
	return lock;
}
