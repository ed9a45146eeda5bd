/* Applying the rules to a stack: which rule decides what the sleep is, and where its caller is. */
#ifndef UTIL_RUNTIME_JUDGE_H
#define UTIL_RUNTIME_JUDGE_H

#include "bpf/abi/types.h"
#include "util/runtime/rules.h"
#include "util/symbol/dso.h"

/* It remembers which rules each function matches. Only `rules` needs to be filled in. */
struct judge {
	const struct rules *rules;
	struct set files, functions;
	struct set code_tests;
};

struct judged_frame {
	struct frame frame;
	struct dso *dso;     /* NULL unless the frame has just been looked up in it */
	bool is_interrupted; /* by a signal, whose handler the frames before it belong to */
	/* The caller sets this where it knows a frame to be the lock's, and the judge elsewhere. */
	bool is_skipped;
	bool is_skipped_by_user;
};

struct judged_frames {
	VEC_MEMBERS(struct judged_frame);
};

struct ruling {
	const struct rule *rule; /* NULL if none gives a verdict */
	size_t at;		 /* the frame that it matched */
	size_t caller;	  /* the first frame that is not the lock's, or the number of frames */
	bool is_doubtful; /* a later rule might have matched, had its file been readable */
};

/* The frames are innermost first, and all of the kernel or all of user code. */
struct ruling judge_stack(struct judge *judge, struct judged_frames *frames, enum lock_type type);
/* Whether such a frame is passed over when it is the first of a wait of that type. */
bool judge_skips(struct judge *judge, const struct frame *frame, enum lock_type type);
void judge_free(struct judge *judge);

#endif
