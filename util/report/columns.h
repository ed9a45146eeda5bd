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

struct columns {
	struct column items[MAX_COLUMNS];
	size_t nr;
};

struct columns columns_for(const struct profile *profile, enum layout layout);
/* The caller frees it. */
char *column_cell(const struct column *column, const struct entry *entry, enum layout layout);

/* The frames from the caller outwards with a separator between them, for the caller to free. */
char *stack_cell(const struct stack *stack, const char *separator);

#endif
