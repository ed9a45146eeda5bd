/* The user frames of a perf.data file's samples, and the mappings that they are found in. */
#ifndef UTIL_PERFDATA_USER_CODE_H
#define UTIL_PERFDATA_USER_CODE_H

#include "util/perfdata/event.h"
#include "util/perfdata/file/layout.h"
#include "util/symbol/processes.h"

struct user_words {
	enum user_part part;
	size_t nr;
	uint64_t words[MAX_REGISTERS + UINT16_MAX / sizeof(uint64_t)];
};

/* Whether the event's samples have copies of the user stack that lockstat can unwind. */
bool user_stacks_are_copied(const struct recording *recording, const struct perf_event_attr *attr);
/* The kernel's frames must have been taken from the callchain, leaving room for `room` more. */
void user_words_take(const struct recording *recording, const struct perf_event_attr *attr,
		     struct sample *sample, size_t room, struct user_words *user);
/* The same from a list that has only return addresses. */
void user_words_take_chain(struct cursor *chain, size_t room, struct user_words *user);

struct user_code;

/* A file that has changed since `recorded_at` is used only if its build id proves it. */
struct user_code *user_code_new(const struct recording *recording, uint64_t recorded_at,
				bool same_kernel, bool lines, struct processes *processes);
void user_code_free(struct user_code *code);
/* `process` is an id in `processes`. */
void user_code_map(struct user_code *code, uint64_t process, const struct map_event *event);
/* NULL for a task with no user code. */
const struct raw_user_stack *user_code_stack(struct user_code *code, uint64_t process,
					     const struct begin_event *begin, struct tally *tally);

#endif
