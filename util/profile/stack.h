/*
 * Named frames and stacks. A pool interns them, so equal ones are the same pointer, and owns
 * everything that it returns.
 */
#ifndef UTIL_PROFILE_STACK_H
#define UTIL_PROFILE_STACK_H

#include <stdbool.h>
#include <stdint.h>

#include "util/base/set.h"
#include "util/profile/missing.h"

#define FRAME_NAME_MAX 4096

/* Of a function. C's names, and any other that is not mangled, say nothing of theirs. */
enum language {
	LANGUAGE_UNKNOWN,
	LANGUAGE_CXX,
	LANGUAGE_RUST,
	LANGUAGE_GO,
	NR_LANGUAGES,
};

/* As in JSON; NULL for the first. */
extern const char *const language_names[NR_LANGUAGES];

struct frame {
	const char *function; /* NULL where no symbol covers it */
	/* A kernel module in brackets, or a user file's path. NULL for the kernel or no file. */
	const char *dso;
	uint64_t offset;  /* into the function; without one, a kernel address or a file offset */
	uint64_t address; /* of user code, as its file was linked: what addr2line takes. Or 0. */
	const char *build_id;
	const char *file; /* these three come from DWARF */
	uint32_t line;
	enum language language;
	enum missing
		missing; /* why it has no function, or else why its line is missing or unsure */
	bool inlined;
	bool kernel;
};

/* From the caller outwards. No frames: the stack was lost. */
struct stack {
	size_t nr;
	bool truncated;
	enum missing missing; /* why its further frames could not be found, if a file is to blame */
	/* The functions before the caller that have names, innermost first and a line each. Or
	 * NULL. */
	const char *skipped;
	const struct frame *frames[];
};

/* All zeros is an empty pool. */
struct stack_pool {
	struct set strings;
	struct set skipped; /* apart, since these have newlines */
	struct set frames;
	struct set stacks;
};

/* Escapes the string first. NULL gives NULL. */
const char *pool_string(struct stack_pool *pool, const char *string);
const struct frame *pool_frame(struct stack_pool *pool, const struct frame *frame);
/* The frames must be this pool's. */
const struct stack *pool_stack(struct stack_pool *pool, const struct frame *const *frames,
			       size_t nr, bool truncated, enum missing missing);
/* The same with skipped functions, whose names must be escaped. */
const struct stack *pool_stack_after(struct stack_pool *pool, const char *skipped,
				     const struct frame *const *frames, size_t nr, bool truncated,
				     enum missing missing);
/* Interns a stack from another pool. */
const struct stack *pool_copy_stack(struct stack_pool *pool, const struct stack *stack);
void pool_free(struct stack_pool *pool);

/* "pipe_ioctl+0x32", the bare function at offset 0, "0x..." without one, or "[unknown]". */
void frame_format_name(char *out, size_t size, const struct frame *frame);
/* The name and where it is, for the caller to free. */
char *frame_text(const struct frame *frame);
/* The same from a user frame's parts. */
char *code_text(const char *name, const char *dso, const char *file, uint32_t line, bool inlined);

int stack_compare(const struct stack *a, const struct stack *b);
/* The outermost function that was skipped, or NULL. It points into the stack's pool. */
const char *stack_via(const struct stack *stack);
/* Whether the name of any of the stack's functions contains the text, the skipped ones included. */
bool stack_mentions(const struct stack *stack, const char *text);

#endif
