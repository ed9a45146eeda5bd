#include "util/profile/types.h"

#include <string.h>

#include "util/base/text.h"

#define BOTH(read, write) (TYPE_BIT(read) | TYPE_BIT(write))

/* The names of the kernel's are perf's. */
static const struct type_name {
	const char *name;
	const char *alias;
	uint32_t types;
} names[] = {
	{ "mutex", NULL, TYPE_BIT(LOCK_MUTEX) },
	{ "mutex-spin", "mutex:spin", TYPE_MUTEX_SPIN },
	{ "spinlock", NULL, TYPE_BIT(LOCK_SPINLOCK) },
	{ "rwsem", NULL, BOTH(LOCK_RWSEM_READ, LOCK_RWSEM_WRITE) },
	{ "rwsem:R", NULL, TYPE_BIT(LOCK_RWSEM_READ) },
	{ "rwsem:W", NULL, TYPE_BIT(LOCK_RWSEM_WRITE) },
	{ "rwlock", NULL, BOTH(LOCK_RWLOCK_READ, LOCK_RWLOCK_WRITE) },
	{ "rwlock:R", NULL, TYPE_BIT(LOCK_RWLOCK_READ) },
	{ "rwlock:W", NULL, TYPE_BIT(LOCK_RWLOCK_WRITE) },
	{ "semaphore", NULL, TYPE_BIT(LOCK_SEMAPHORE) },
	{ "rt-mutex", "rtmutex", TYPE_BIT(LOCK_RT_MUTEX) },
	{ "rwlock-rt", NULL, BOTH(LOCK_RT_READ, LOCK_RT_WRITE) },
	{ "rwlock-rt:R", NULL, TYPE_BIT(LOCK_RT_READ) },
	{ "rwlock-rt:W", NULL, TYPE_BIT(LOCK_RT_WRITE) },
	{ "pcpu-sem", "percpu-rwsem", BOTH(LOCK_PERCPU_READ, LOCK_PERCPU_WRITE) },
	{ "pcpu-sem:R", "percpu-rwsem:R", TYPE_BIT(LOCK_PERCPU_READ) },
	{ "pcpu-sem:W", "percpu-rwsem:W", TYPE_BIT(LOCK_PERCPU_WRITE) },
	{ "pthread-mutex", NULL, TYPE_BIT(LOCK_PTHREAD_MUTEX) },
	{ "pthread-rwlock", NULL, BOTH(LOCK_PTHREAD_READ, LOCK_PTHREAD_WRITE) },
	{ "pthread-rwlock:R", NULL, TYPE_BIT(LOCK_PTHREAD_READ) },
	{ "pthread-rwlock:W", NULL, TYPE_BIT(LOCK_PTHREAD_WRITE) },
	{ "libc-lock", NULL, TYPE_BIT(LOCK_LIBC) },
	{ "futex", NULL, TYPE_BIT(LOCK_FUTEX) },
	{ "condvar", NULL, TYPE_BIT(LOCK_CONDVAR) },
	{ "sem", NULL, TYPE_BIT(LOCK_USER_SEMAPHORE) },
	{ "barrier", NULL, TYPE_BIT(LOCK_BARRIER) },
	{ "join", NULL, TYPE_BIT(LOCK_JOIN) },
	{ "unknown", NULL, TYPE_BIT(LOCK_UNKNOWN) },
};

const char *types_name(uint32_t types)
{
	array_for_each(row, names)
		if (row->types == types)
			return row->name;
	return "mixed";
}

const char *types_space(uint32_t types)
{
	return !(types & TYPES_USER) ? "kernel" : types & ~TYPES_USER ? "mixed" : "user";
}

uint32_t types_of_name(const char *name)
{
	array_for_each(row, names)
		if (strcmp(name, row->name) == 0 || text_compare(name, row->alias) == 0)
			return row->types;
	return 0;
}

uint32_t types_family(uint32_t types)
{
	array_for_each(row, names)
		if (row->types & types)
			types |= row->types;
	return types;
}

static enum status unknown_type(const char *name)
{
	AUTO_FREE char *known = NULL;

	array_for_each(row, names)
		if (!strchr(row->name, ':'))
			text_append(&known, ", ", row->name);
	return fail_usage("unknown lock type '%s': use %s (:R or :W picks one side)", name, known);
}

enum status types_parse(const char *list, uint32_t *types)
{
	struct strings items = { 0 };
	enum status status = STATUS_OK;

	text_split(list, &items);
	for (size_t i = 0; i < items.nr && !status; i++) {
		uint32_t named = types_of_name(items.items[i]);

		*types |= named;
		if (!named)
			status = unknown_type(items.items[i]);
	}
	strings_free(&items);
	return status;
}
