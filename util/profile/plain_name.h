/* Simpler forms of a function's name: one for rules to match, and one that fits a narrow column. */
#ifndef UTIL_PROFILE_PLAIN_NAME_H
#define UTIL_PROFILE_PLAIN_NAME_H

#include <stddef.h>

/* The caller frees what these return. */

/*
 * Without template arguments, a compiler's suffixes and a C++ library's version. Rust's
 * "<a::B<T> as c::D>::f" becomes "a::B::f", and a JVM's "void a.B.f(int)" becomes "a.B.f".
 */
char *name_plain(const char *name);
/*
 * The name in at most `width` characters. Template arguments go first, then the outer scopes, and
 * last the middle of what is left. A name that has no scopes or arguments is never cut.
 */
char *name_fitted(const char *name, size_t width);

#endif
