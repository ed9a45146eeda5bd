/*
 * What a profile says of how it was recorded: the `meta` of profile-format.md, less what follows
 * from the rest of the profile. All zeros says nothing. It owns all that it points to, and its text
 * is escaped. A new field is a member here, and a row of the table in meta.c.
 */
#ifndef UTIL_PROFILE_META_H
#define UTIL_PROFILE_META_H

#include "util/json/object.h"
#include "util/profile/figures.h"
#include "util/profile/keys.h"

/* Each struct starts with these: see struct object_head. */
#define META_OBJECT \
	bool given; \
	json_t *others

struct meta_scope {
	META_OBJECT;
	struct strings command, comms, cgroups;
	struct numbers pids, tids, cpus;
	bool all_cpus;
	bool children;
	bool mixed; /* merged profiles differed in this */
};

struct meta_filters {
	META_OBJECT;
	struct strings types, locks, functions, excluded, skip_frames;
	uint64_t min_wait;
	VEC(struct meta_filters) recorded_with; /* at most one: those of the file that was read */
	bool mixed;
};

/* A wait that was open at the end of a run by owner. */
struct meta_blocked {
	META_OBJECT;
	char *comm, *type, *kind, *addr, *lock, *owner;
	struct maybe_number tid, owner_tid;
	struct maybe_number deadlock; /* the number of its cycle */
	uint64_t wait_ns;
};

/* The time that the scope slept in one system call, and not for a lock. */
struct meta_sleep {
	META_OBJECT;
	char *call;
	uint64_t count, total;
};

struct meta {
	META_OBJECT;
	char *kernel, *arch, *boot_id, *start;
	struct maybe_number cpus, exit_status;
	uint64_t duration_ns;
	struct strings locks; /* "kernel" and "user"; with neither, they are the kernel's */
	struct strings types; /* that the run could see; none means all but TYPES_LATER */
	VEC(struct meta_sleep) sleeps; /* the longest first */
	struct meta_scope scope;
	struct meta_filters filters;
	char *stopped;	  /* see cut.h */
	char *stacks_of;  /* "holder", or NULL for the waiters' */
	uint64_t longest; /* how many single waits were to be listed */
	bool holds;	  /* they were timed */
	bool causes;	  /* it was by cause, so a holder's stacks are where it spent the time */
	bool truncated;	  /* -E left rows out when it was written */
	VEC(struct meta_blocked) blocked;
	struct meta_interval {
		META_OBJECT;
		uint64_t number;
		char *end;
	} interval;
	struct meta_kernel_stacks {
		META_OBJECT;
		uint64_t unwound, shortcut, checked, wrong;
	} kernel_stacks;
	struct meta_user_stacks {
		META_OBJECT;
		uint64_t unwound, truncated, steps, parsed, recognised, checked, wrong;
	} user_stacks;
	struct meta_cpu_time {
		META_OBJECT;
		uint64_t running, runnable, throttled; /* the last is a part of the second */
	} cpu_time;
	struct meta_idle {
		META_OBJECT;
		uint64_t contended, total;
		struct strings types; /* of those waits */
	} idle;
	struct meta_delays {
		META_OBJECT;
		struct strings asked; /* as -J takes them */
		uint64_t made, skipped;
	} delays;
	struct meta_rules {
		META_OBJECT;
		char *digest;
		struct strings files, lock_frames, idle_frames;
		bool no_builtin;
	} rules;
	struct strings notes; /* from the rules that matched: what a runtime hides, or needs */
	struct meta_perf_data {
		META_OBJECT;
		struct strings command;
		bool cut_short;
		uint64_t left_out;
	} perf_data;
};

/* Replaces each field that `news` has set by a copy. `news` may borrow text, escaped or not. */
void meta_update(struct meta *meta, const struct meta *news);
/* Unsets the field that a member of struct meta is. */
#define meta_unset(of, member) meta_unset_at(of, offsetof(struct meta, member))
void meta_unset_at(struct meta *meta, size_t offset);
/* Adds counts, and leaves unsaid what the two disagree on, so that order does not matter. */
void meta_add(struct meta *sum, const struct meta *part);
bool meta_is_empty(const struct meta *meta);
void meta_free(struct meta *meta);

/* The caller releases the result. */
json_t *meta_to_json(const struct meta *meta);
/* Fills in an empty one from an object whose text is escaped. Nothing in that is refused. */
void meta_from_json(struct meta *meta, json_t *object);

/* Notes which figures a run by those keys measures. */
static inline void meta_measure_by(struct meta *meta, const struct keys *keys)
{
	meta->holds = keys_have(keys, KEY_HOLDER);
	meta->causes = keys_have(keys, KEY_CAUSE);
}

/* Whether "kernel" or "user" locks were traced. */
bool meta_has_locks(const struct meta *meta, const char *space);
/* The set of types that the run could see. */
uint32_t meta_types(const struct meta *meta);
void meta_set_types(struct meta *meta, uint32_t types);
/* The types of the waits that were left out as idle. */
uint32_t meta_idle_types(const struct meta *meta);
/* These count waits that get no row. */
void meta_add_idle(struct meta *meta, uint32_t types, const struct figures *figures);
void meta_add_sleep(struct meta *meta, const char *call, uint64_t count, uint64_t total);
void meta_sort_sleeps(struct meta *meta);
/* How long 32-bit programs slept in system calls while user locks were traced. Theirs are not seen.
 */
uint64_t meta_unseen_32_bit(const struct meta *meta);
#define NAME_32_BIT "[32-bit program]" /* in place of a call in `sleeps` */
/* Adds a text to a sorted list, such as `notes`, unless it is there. */
void meta_add_text(struct strings *list, const char *text);
/* Whether any filter but --skip-frame was given. */
bool meta_is_filtered(const struct meta *meta);
/* How many of the blocked waits are part of a deadlock. */
size_t meta_deadlocked(const struct meta *meta);

/* Not known for a negative one. */
static inline struct maybe_number maybe_number(int64_t value)
{
	return (struct maybe_number){ value >= 0, MAX(value, 0) };
}

#endif
