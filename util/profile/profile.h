/*
 * A profile: named rows with their figures, and how they were recorded. Every source produces one
 * and every format prints one. It owns all that it points to, and all its text is escaped.
 */
#ifndef UTIL_PROFILE_PROFILE_H
#define UTIL_PROFILE_PROFILE_H

#include "util/profile/figures.h"
#include "util/profile/keys.h"
#include "util/profile/single/longest.h"
#include "util/profile/meta.h"
#include "util/profile/run_log.h"
#include "util/profile/series.h"
#include "util/profile/single/tape.h"
#include "util/profile/stack.h"

/* The names of the rows that hold waits whose own row is not known. */
#define NAME_NO_STACK "[no stack]"
#define NAME_OTHER    "[other]"
/* And of those by user caller that have no user code, or none of the program's own. */
#define NAME_KERNEL  "[kernel]"
#define NAME_RUNTIME "[runtime]"
/* And of those whose lock no one thread is known to have held. */
#define NAME_READERS "[readers]"
#define NAME_UNKNOWN "[unknown]"
/* And of those in which nobody held it. */
#define NAME_NONE "[none]"
/* And of all that is known only by an address or an id, where those do not tell rows apart. */
#define NAME_UNNAMED "[unnamed]"
/* How the name starts of a cgroup that is known only by its id. */
#define NAME_CGROUP_ID "[cgroup "

#define NO_ID (-1) /* a task that is outside lockstat's PID namespace, or not known */

/* An entry's value for one key. */
struct label {
	char *name;	 /* NULL if the profile does not have the key */
	const char *dso; /* of a caller, interned, as its file is */
	const char *file;
	uint32_t line;
	enum missing missing; /* as in the frame or the stack that it is named from */
	uint64_t id;	      /* tells apart tasks and locks that have the same name */
};

/* None, or they add up to the figures of their row or stack. */
struct entry_stacks {
	VEC_MEMBERS(struct entry_stack *);
};

struct entry_stack {
	const struct entry_stacks *list; /* that it is in */
	const struct stack *stack;
	struct figures figures;
	struct entry_stacks holders; /* of a waiter's stack: where the lock was held meanwhile */
};

/* A type of lock that only a later release knows. Both are interned. */
struct later_type {
	const char *name;
	const char *space;
};

/*
 * The waits of one of TYPES_LATER in a row that has others too, or with no type, all the rest. A
 * comparison with a profile that could not see that type leaves its part out.
 */
struct type_part {
	uint32_t type; /* as a set */
	struct figures figures;
	struct run_log runs;
};

/* What an unsure row's waits show of whether they are for a lock, from the weakest sign up. */
enum evidence {
	EVIDENCE_NONE,	    /* the probe gathers none for such a sleep */
	EVIDENCE_NOT_WOKEN, /* they timed out, or are not over */
	EVIDENCE_WOKEN,
	EVIDENCE_HANDED_OVER, /* they are woken by threads that wait there too */
	NR_EVIDENCES,
};

/* As in JSON; NULL for the first. */
extern const char *const evidence_names[NR_EVIDENCES];

/* Every view shows so many unsure rows, under this heading. */
#define UNSURE_ROWS 5
#define UNSURE_HEADING \
	"Unsure: these sleeps may be contention, or may be waits for work to be done."
#define EVIDENCE_LEGEND \
	"A lock is likeliest where waits are handed over: ended by a thread that waits there too. --lock-frame and --idle-frame settle a row."

struct entry {
	struct label labels[NR_KEYS];
	uint32_t types;		      /* the set of lock types among its waits */
	struct later_type later_type; /* if it has a name, `types` only stands in for it */
	const char *kind; /* interned: from a rule. NULL unless all its waits have the same one. */
	const char *via;  /* interned: stack_via() of its waits, likewise */
	int32_t tid;
	int32_t pid;
	int32_t owner_tid;
	uint64_t addr;
	const char *boot;	/* interned: whose ids these are, in a profile of several boots */
	const char *candidates; /* interned: what the lock may be, with commas between, or NULL */
	bool derived;		/* the lock is named after a function that takes it */
	/* Interned: why the lock lacks a name, and where in a file one may yet be found. Or NULL.
	 */
	const struct frame *lock_place;
	bool unsure;
	enum evidence evidence; /* of an unsure row */
	const char *object; /* interned: by address, a file's path or a socket's ends, or NULL */
	struct figures figures;
	struct entry_stacks stacks;
	struct run_log runs;	     /* empty unless its profile has runs */
	VEC(struct type_part) parts; /* none, or they add up to the row */
	uint32_t only_part;	     /* while it has none, the type that its one part would have */
};

enum loss {
	LOST_STACK,
	LOST_TABLE,
	LOST_SLOT,
	LOST_INPUT,
	LOST_OTHER,	    /* for causes that only a later release knows */
	LOST_MISSED_EVENTS, /* machine-wide, so not part of the total */
	NR_LOSSES,
};

struct run {
	uint64_t duration;
	uint64_t lost[NR_LOSSES];
};

struct entries {
	VEC_MEMBERS(struct entry *);
};

struct profile {
	struct keys keys;
	struct meta meta;
	uint64_t lost[NR_LOSSES];
	struct entries entries;
	struct entries unsure; /* sleeps that may not be contention, which no total or gate has */
	struct long_waits longest; /* the longest first, and at most meta.longest */
	struct series over_time;   /* of all `entries` together, if the run kept that */
	struct tape *tape;	   /* NULL unless the run was to have a timeline */
	VEC(struct run) runs;	   /* none unless it was repeated or merged */
	bool is_merged; /* so its rows need not list the runs that they are absent from */

	struct stack_pool pool;
	struct set entry_index;
	struct set stack_index;
};

/* `entry` points to each of `entries` in turn, and then to each of `unsure`. */
#define profile_for_each_row(entry, profile)                                   \
	for (const struct entries *list_ = &(profile)->entries; list_;         \
	     list_ = list_ == &(profile)->entries ? &(profile)->unsure : NULL) \
		vec_for_each(entry, list_)

struct profile *profile_new(const struct keys *keys);
void profile_free(struct profile *profile);
/* Frees the rows and their stacks. The interned strings stay. */
void profile_drop_rows(struct profile *profile);
/* In place of profile_free() just before an exit, which frees a large profile far sooner. */
void profile_leave_for_exit(struct profile *profile);

/*
 * Returns the row that has the labels and type of `like`, adding it if there is none. Takes over
 * the names in `like`, whose figures and stacks are ignored.
 */
struct entry *profile_row(struct profile *profile, struct entry *like);
/* The same for an entry of another profile, which may have more keys and is left as it is. */
struct entry *profile_row_like(struct profile *profile, const struct entry *other);
/* A hash of what tells a row from the others, which is the same in any profile by those keys. */
uint64_t profile_row_id(const struct profile *profile, const struct entry *entry);
/* Adds waits to a row, and to its stack unless that is NULL. The stack must be from its pool. */
void profile_add(struct profile *profile, struct entry *entry, const struct stack *stack,
		 const struct figures *figures);
/* The same for waits whose holder's stack is known too. */
void profile_add_held(struct profile *profile, struct entry *entry, const struct stack *stack,
		      const struct stack *holder, const struct figures *figures);

/*
 * The part of a row that waits of those types are about to be added to as well, or NULL if the row
 * needs none. With `always`, it makes one anyway.
 */
struct type_part *entry_part_for(struct entry *entry, uint32_t types, bool always);
/* A profile that borrows all from another, and has its unsure rows as entries. */
struct profile profile_of_unsure(const struct profile *profile);

/* Whether there are unsure rows that together took longer than the others, and so are shown. */
bool profile_is_mostly_unsure(const struct profile *profile);

/* For going through many rows in order: it has those that come next fetched from memory. */
const struct entry *profile_entry_at(const struct profile *profile, size_t row);

/* At least 1: a profile without `runs` is one run. */
size_t profile_run_count(const struct profile *profile);
/* The totals of each run, for the caller to release with run_totals_free(). */
struct figures *profile_run_totals(const struct profile *profile);
void run_totals_free(const struct profile *profile, struct figures *totals);

/* The caller releases the result with figures_free(). */
struct figures profile_totals(const struct profile *profile);
void lost_add(uint64_t sum[NR_LOSSES], const uint64_t part[NR_LOSSES]);
uint64_t lost_total(const uint64_t lost[NR_LOSSES]);
uint64_t profile_lost_total(const struct profile *profile);
/* Whether its waits took under a hundredth of the run, too little to explain a slow program. */
bool profile_has_little(const struct profile *profile);
bool profile_has_stacks(const struct profile *profile);
bool profile_has_kernel_addresses(const struct profile *profile);

/* Whether code or a lock is shown by its address, for want of a name. */
bool name_is_address(const char *name);
int label_compare(const struct label *a, const struct label *b);
/* Whether the row is of a task or an address, which mean nothing in another boot. */
bool entry_has_ids(const struct entry *entry);
const char *loss_name(enum loss loss);
/* Whether a report lists that count. */
static inline bool loss_is_listed(const uint64_t lost[NR_LOSSES], enum loss loss)
{
	return loss != LOST_OTHER || lost[loss];
}

/* "rwsem:R", "mixed" and the like. */
const char *entry_type_name(const struct entry *entry);
/* Its kind, or else that. */
const char *entry_kind_name(const struct entry *entry);
/* "kernel", "user" or "mixed". */
const char *entry_space(const struct entry *entry);
/* The name of an entry's lock, or NULL. */
const char *entry_lock_name(const struct entry *entry);
/* For any key that its profile's keys answer. */
const char *entry_name_by(const struct entry *entry, enum key key);

static inline const char *entry_name(const struct profile *profile, const struct entry *entry)
{
	return entry->labels[profile->keys.items[0]].name;
}

#endif
