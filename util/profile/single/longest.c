#include "util/profile/single/longest.h"

#include "util/base/text.h"

#define COPY_TEXT(name)	   copy.name = pool_string(pool, wait->name);
#define COMPARE_TEXT(name) order = order ?: text_compare(a->name, b->name);

void long_waits_add(struct long_waits *list, struct stack_pool *pool, const struct long_wait *wait)
{
	struct long_wait copy = *wait;

	LONG_WAIT_TEXTS(COPY_TEXT, COPY_TEXT)
	copy.stack = pool_copy_stack(pool, wait->stack);
	copy.holder_stack = pool_copy_stack(pool, wait->holder_stack);
	vec_push(list, copy);
}

static int compare_waits(const void *left, const void *right)
{
	const struct long_wait *a = left, *b = right;
	int order = COMPARE(b->ns, a->ns);

	LONG_WAIT_TEXTS(COMPARE_TEXT, COMPARE_TEXT)
	return order ?: COMPARE(a->tid, b->tid);
}

void long_waits_trim(struct long_waits *list, size_t nr)
{
	vec_sort(list, compare_waits);
	list->nr = MIN(list->nr, nr);
}
