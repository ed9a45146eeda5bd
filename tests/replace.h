/* Standing in for one of lockstat's functions, in a test program. The Makefile finds each with nm.
 */
#ifndef TESTS_REPLACE_H
#define TESTS_REPLACE_H

/* Starts a function that the linker calls instead of `name`, from any file but its own. */
#define REPLACE(type, name, ...)    \
	typeof(name) __wrap_##name; \
	type __wrap_##name(__VA_ARGS__)

#define UNUSED __attribute__((unused))

#endif
