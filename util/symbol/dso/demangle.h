/* C++ and Rust names as people write them, without parameters, return types or hashes. */
#ifndef UTIL_SYMBOL_DSO_DEMANGLE_H
#define UTIL_SYMBOL_DSO_DEMANGLE_H

#include "util/profile/stack.h"

/* For the caller to free. NULL if the name is not mangled, or cannot be demangled. */
char *demangle(const char *name);
enum language mangled_language(const char *name);

#endif
