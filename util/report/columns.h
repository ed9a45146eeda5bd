/* The columns that say what a row is, shared by the tabular formats. */
#ifndef UTIL_REPORT_COLUMNS_H
#define UTIL_REPORT_COLUMNS_H

#include "util/profile/profile.h"

/* The three tables differ a little, because two of them follow perf's. */
enum layout {
	LAYOUT_TEXT,
	LAYOUT_SEPARATED,
	LAYOUT_CSV,
};

enum cell {
	CELL_NAME,
	CELL_DSO,
	CELL_FILE,
	CELL_LINE,
	CELL_TID,
	CELL_PID,
	CELL_ADDRESS,
	CELL_LOCK,
	CELL_TYPED_LOCK,
	CELL_KIND,
	CELL_VIA,
	CELL_TYPE
};

struct column {
	const char *name;  /* as in JSON */
	const char *title; /* as in perf */
	int width;	   /* right-aligned to this; 0 for a name, which is left-aligned */
	enum key key;
	enum cell cell;
};

#define MAX_COLUMNS (3 * NR_KEYS)
/* A name is not cut to fewer characters than this. */
#define LEAST_NAME 16

struct columns {
	struct column items[MAX_COLUMNS];
	size_t nr;
};

struct columns columns_for(const struct profile *profile, enum layout layout);
/* Those that came later, and so go at the very end of a line. */
struct columns columns_after_stacks(const struct profile *profile, enum layout layout);
/* The caller frees what these two return. The second shortens a text cell as far as it can. */
char *column_cell(const struct column *column, const struct entry *entry, enum layout layout);
char *column_cell_within(const struct column *column, const struct entry *entry, size_t width);
bool column_can_shrink(const struct column *column);
/* "worker (4712)", for the caller to free. */
char *thread_text(const char *name, int64_t id);
/* "49 holds: 1.52 s in all, 31.0 ms on average, 303 ms at most", for the caller to free. */
char *holds_text(const struct figures *figures);
/* Whether each hold is in one row by these keys, and not spread over those of its waiters. */
bool keys_keep_holds_whole(const struct keys *keys);
/* A row's `via` if it tells people more than its type does, or NULL. */
const char *entry_via_to_show(const struct entry *entry);

/* The frames from the caller outwards with a separator between them, for the caller to free. */
char *stack_cell(const struct stack *stack, const char *separator);
/* That many of its functions on one line, after its `via`: "usleep < fetch_row". Dots stand for
 * frames that have no name. The caller frees it. */
char *stack_outline(const struct stack *stack, size_t nr);

#endif
