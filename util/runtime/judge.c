#include "util/runtime/judge.h"

#include <fnmatch.h>

#include "util/arch/ports.h"
#include "util/base/text.h"
#include "util/profile/plain_name.h"
#include "util/runtime/user_stack.h"

/* How much of a function is searched for a call or a jump. */
#define MAX_CODE_BYTES (16 * KIB)

enum answer {
	NO,
	YES,
	UNREADABLE,
};

/* The rules whose names and language fit a function, in their order. */
struct matches {
	VEC_MEMBERS(const struct rule *);
};

/* Comparing the first letter spares nearly all the calls. */
static bool glob_matches(const char *glob, const char *name)
{
	return (*glob == *name || !glob_starts_plainly(glob)) && fnmatch(glob, name, 0) == 0;
}

/* A glob with a slash is for the whole path. */
static bool has_file(const struct rule *rule, const char *path)
{
	vec_for_each(glob, &rule->files)
		if (path && glob_matches(*glob, strchr(*glob, '/') ? path : basename(path)))
			return true;
	return !rule->files.nr;
}

static bool has_function(const struct rule *rule, const char *whole, const char *plain)
{
	vec_for_each(glob, &rule->functions)
		if (whole && (glob_matches(*glob, plain) ||
			      (!rule->is_builtin && glob_matches(*glob, whole))))
			return true;
	return !rule->functions.nr;
}

/* A file has many functions, so the rules that can apply to it are picked out once. */
static const struct matches *rules_for_file(struct judge *judge, const char *path,
					    uint32_t language, uint64_t hash)
{
	struct matches *matches;

	if (set_claim(&judge->files, hash, matches))
		vec_for_each(rule, &judge->rules->list)
			if (rule->languages & language && has_file(rule, path))
				vec_push(matches, rule);
	return matches;
}

static const struct matches *matches_of(struct judge *judge, const struct frame *frame)
{
	uint32_t language = frame->kernel ? IN_KERNEL : 1U << frame->language;
	uint64_t hash = hash_string(language, frame->dso), initials;
	const struct matches *of_file = rules_for_file(judge, frame->dso, language, hash);
	AUTO_FREE char *plain = NULL;
	struct matches *matches;

	if (!of_file->nr)
		return of_file;
	if (!set_claim(&judge->functions, hash_string(hash, frame->function), matches))
		return matches;
	plain = name_plain(frame->function ?: "");
	initials = name_initial(plain) | name_initial(frame->function ?: "");
	vec_for_each(rule, of_file)
		if ((*rule)->initials & initials && has_function(*rule, frame->function, plain))
			vec_push(matches, *rule);
	return matches;
}

/*
 * Whether the function that starts at `from` calls `to`, or jumps to it. It tries each place where
 * an instruction could start, so it gets past one that cannot be decoded.
 */
static enum answer branches(struct dso *dso, uint64_t from, uint64_t to)
{
	const struct arch *arch = arch_of_elf(dso_machine(dso));
	uint8_t code[MAX_CODE_BYTES];
	size_t size = sizeof(code);

	if (!from || !to)
		return NO;
	while (size && !dso_read(dso, from, code, size))
		size /= 2;
	if (!size || !arch)
		return UNREADABLE;
	for (size_t at = 0; at < size; at += arch->code_alignment) {
		struct instruction next = arch->decode(code + at, size - at);

		if ((next.is_jump || next.is_call) && from + at + (uint64_t)next.distance == to &&
		    dso_function_start(dso, from + at) == from)
			return YES;
	}
	return NO;
}

static enum answer test_symbols(struct dso *dso, uint64_t start, const struct strings *symbols,
				bool calls)
{
	enum answer answer = symbols->nr ? NO : YES;

	vec_for_each(name, symbols) {
		uint64_t other = dso_symbol_named(dso, *name).address;

		answer = answer	       ?:
				 calls ? branches(dso, start, other) :
					 branches(dso, other, start);
	}
	return answer;
}

/* A stripped file's own functions are known only by the exported ones that they are tied to. */
static enum answer test_code(struct judge *judge, const struct rule *rule,
			     const struct judged_frame *item)
{
	enum answer *answer;
	uint64_t start, hash;

	if (!rule->calls.nr && !rule->jumped_from.nr)
		return YES;
	if (!item->dso || !item->frame.address)
		return NO;
	start = dso_function_start(item->dso, item->frame.address);
	hash = hash_number(hash_number((uintptr_t)dso_contents(item->dso), start), (uintptr_t)rule);
	if (set_claim(&judge->code_tests, hash, answer)) {
		*answer = test_symbols(item->dso, start, &rule->calls, true);
		if (*answer == YES)
			*answer = test_symbols(item->dso, start, &rule->jumped_from, false);
	}
	return *answer;
}

/* A static C library's helpers can be called anything, and show by what has called them. */
static bool is_c_library(const struct judged_frames *frames, size_t i)
{
	const struct frame *frame = &frames->items[i].frame;

	return !frame->kernel && (user_frame_is_c_library(frame) ||
				  (frame->function && i + 1 < frames->nr &&
				   user_frame_is_c_lock_function(&frames->items[i + 1].frame)));
}

struct walk {
	struct ruling ruling;
	const struct rule *unread; /* the last rule that could not be tried */
	enum rule_depth depth;	   /* the strictest that the frame in hand meets */
	bool past_signal; /* what a signal interrupted has nothing to do with its handler's wait */
};

static void try_rule(struct judge *judge, struct walk *walk, const struct rule *rule,
		     struct judged_frames *frames, size_t i)
{
	struct judged_frame *item = &frames->items[i];
	enum answer answer = rule->depth > walk->depth ? NO : test_code(judge, rule, item);

	if (answer == UNREADABLE && (!walk->unread || rule > walk->unread))
		walk->unread = rule;
	if (answer != YES)
		return;
	if (rule->origin)
		rule->origin->has_matched = true;
	if (rule->action == RULE_SKIP || rule->action == RULE_LOCK) {
		item->is_skipped = true;
		item->is_skipped_by_user |= rule->action == RULE_SKIP && !rule->is_builtin;
	}
	if (rule->action != RULE_SKIP && !walk->past_signal &&
	    (!walk->ruling.rule || rule > walk->ruling.rule))
		walk->ruling = (struct ruling){ .rule = rule, .at = i };
}

struct ruling judge_stack(struct judge *judge, struct judged_frames *frames, enum lock_type type)
{
	struct walk walk = { .depth = DEPTH_FIRST };
	struct ruling *ruling = &walk.ruling;

	for (size_t i = 0; i < frames->nr; i++) {
		struct judged_frame *item = &frames->items[i];
		const struct matches *matches = matches_of(judge, &item->frame);
		bool in_library = is_c_library(frames, i);

		item->is_skipped |= in_library;
		walk.past_signal |= item->is_interrupted;
		vec_for_each(rule, matches)
			if ((*rule)->types & TYPE_BIT(type))
				try_rule(judge, &walk, *rule, frames, i);
		/* Frames that were inlined count with the function that they are in. */
		if (!in_library && !item->frame.inlined)
			walk.depth = MIN(walk.depth, DEPTH_DIRECT);
		if (!item->is_skipped && !item->frame.inlined)
			walk.depth = DEPTH_ANY;
	}
	ruling->is_doubtful = ruling->rule && walk.unread && walk.unread > ruling->rule;
	ruling->caller = ruling->rule && ruling->rule->action == RULE_LOCK ? ruling->at : 0;
	while (ruling->caller < frames->nr && frames->items[ruling->caller].is_skipped)
		ruling->caller++;
	return *ruling;
}

bool judge_skips(struct judge *judge, const struct frame *frame, enum lock_type type)
{
	struct judged_frame item = { .frame = *frame };

	return judge_stack(judge, &(struct judged_frames){ &item, 1, 1 }, type).caller;
}

static void free_matches(void *item)
{
	vec_free((struct matches *)item);
	free(item);
}

void judge_free(struct judge *judge)
{
	set_free(&judge->files, free_matches);
	set_free(&judge->functions, free_matches);
	set_free(&judge->code_tests, free);
}
