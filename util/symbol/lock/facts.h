/*
 * What the kernel's source says and its BTF does not. A fact never names a lock by itself: BTF must
 * also have that kind of lock at that place in the struct. Returned names are static.
 */
#ifndef UTIL_SYMBOL_LOCK_FACTS_H
#define UTIL_SYMBOL_LOCK_FACTS_H

#include <stdbool.h>

/* Whether a slab cache of that name is made for that struct. */
bool fact_cache_holds(const char *cache, const char *type_name);
/* Whether the function locks such a struct, which it finds by itself and not in a parameter. */
bool fact_function_locks(const char *function, const char *type_name);
/* The struct that the function locks in a table of them, wherever that is allocated; or NULL. */
const char *fact_table_locked_by(const char *function);
/* Whether the function takes a lock for its caller, and knows nothing of what it is in. */
bool fact_is_lock_helper(const char *symbol);

#endif
