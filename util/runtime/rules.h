/*
 * The rules that tell a lock from idleness by the frames of a sleep. builtin.rules, beside this
 * file, has the built-in ones, and tools/Documentation/rules.md describes the format.
 */
#ifndef UTIL_RUNTIME_RULES_H
#define UTIL_RUNTIME_RULES_H

#include "util/base/vec.h"
#include "util/profile/stack.h"

enum rule_action {
	RULE_SKIP,
	RULE_LOCK,
	RULE_IDLE,
	RULE_UNSURE,
};

/* Which of a stack's frames a rule is tried on. */
enum rule_depth {
	DEPTH_ANY,
	DEPTH_DIRECT, /* only skipped frames lie between it and the sleep */
	DEPTH_FIRST,  /* only the C library's do */
};

/* A set of languages has a bit for each enum language of user code, and this one. */
#define IN_KERNEL    (1U << NR_LANGUAGES)
#define IN_USER_CODE (IN_KERNEL - 1)

/* A file of rules, or one glob of an option. */
struct rule_origin {
	char *name;
	bool has_matched; /* the judge sets this */
};

/* A frame must match one item of each list that has items. */
struct rule {
	enum rule_action action;
	char *kind;			   /* of a lock, or NULL */
	const char *note;		   /* for the report, or NULL */
	struct strings functions, files;   /* globs */
	struct strings calls, jumped_from; /* symbols */
	uint64_t initials; /* has name_initial() of every name that could match `functions` */
	uint32_t languages;
	uint32_t types;
	enum rule_depth depth;
	bool is_builtin;
	struct rule_origin *origin; /* NULL unless the user is told when it matches nothing */
};

static inline uint64_t name_initial(const char *name)
{
	return UINT64_C(1) << (unsigned char)*name % 64;
}

static inline bool glob_starts_plainly(const char *glob)
{
	return *glob != '*' && *glob != '?' && *glob != '[' && *glob != '\\';
}

struct rule_note {
	char *name;
	char *text;
};

/* All zeros is none. It owns all that it points to. */
struct rules {
	VEC(struct rule) list; /* of those that match a sleep, the last one decides */
	VEC(struct rule_note) notes;
	VEC(struct rule_origin *) origins;
	uint64_t digest;	  /* of the rules, whatever their comments and spacing */
	bool reads_kernel_frames; /* one may skip a kernel frame, or judge by it */
	bool sees_kernel;	  /* one may give a verdict by a kernel frame */
};

/* What the user asked for. It owns its lists. */
struct rule_sources {
	struct strings files, lock_frames, idle_frames;
	bool no_builtin;
};

/* Adds the built-in rules, each file's, and then those of skip_frames and the other options. */
enum status rules_load(struct rules *rules, const struct rule_sources *sources,
		       const struct strings *skip_frames);
/* Adds those of a text, which it changes. A mistake is reported with `name` and its line. */
enum status rules_parse(struct rules *rules, const char *name, char *text, size_t size);
/* Adds what an option such as --lock-frame means: a rule for any frame of any stack. */
void rules_add_frames(struct rules *rules, enum rule_action action, const struct strings *globs);
/* At the end of a run, warns once of each file, --lock-frame and --idle-frame that did nothing. */
void rules_warn_of_unmatched(const struct rules *rules);
void rules_free(struct rules *rules);
void rule_sources_free(struct rule_sources *sources);
/* Adds each kind of lock that a rule gives, once. */
void rules_list_kinds(const struct rules *rules, struct strings *kinds);

#endif
