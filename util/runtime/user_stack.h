/* Naming user frames, and telling a program's own from those of the C library and its runtime. */
#ifndef UTIL_RUNTIME_USER_STACK_H
#define UTIL_RUNTIME_USER_STACK_H

#include "util/profile/stack.h"
#include "util/unwind/unwind.h"

/*
 * Names a frame, and returns how many frames that makes: one, or with `lines` one more for each
 * function that was inlined there, innermost first. They point into the DSO.
 */
size_t user_frame_name(const struct user_frame *raw, bool lines,
		       struct frame named[MAX_SOURCE_LINES]);
/* The same for an address of the file. With no function, the last frame's offset is left 0. */
size_t user_code_name(struct dso *dso, uint64_t address, bool is_return, bool lines,
		      struct frame named[MAX_SOURCE_LINES]);

/* Whether the frame is in libc, the dynamic linker or the vDSO. A static binary's go by name. */
bool user_frame_is_c_library(const struct frame *frame);
/* Whether it is in a shared musl. */
bool user_frame_is_musl(const struct frame *frame);
/* Whether it stands for a script's or a JVM's code, whose own functions no stack has. */
bool code_is_interpreter(const char *function, const char *path);
/* Whether it is a pthread lock's function, so that whatever it has called is the library's too. */
bool user_frame_is_c_lock_function(const struct frame *frame);
/* Whether it is in the C library, or anywhere in a language's runtime or standard library. */
bool user_frame_is_runtime(const struct frame *frame);

#endif
