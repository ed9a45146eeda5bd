/*
 * .gopclntab, the table from which Go's runtime prints its own stack traces. No stripping removes
 * it. It gives each function's name, the size of its frame at each instruction, and its lines. This
 * reads the 64-bit forms that Go has written since 1.18. The image owns all that is returned.
 */
#ifndef UTIL_SYMBOL_DSO_GO_TABLE_H
#define UTIL_SYMBOL_DSO_GO_TABLE_H

#include "util/symbol/dso/go/module.h"

/* What every version's record of a function starts with. */
struct go_record {
	uint32_t entry;
	uint32_t name;
	uint32_t unused[2];
	uint32_t frame_sizes; /* these three are the places of series */
	uint32_t files;
	uint32_t lines;
	uint32_t nr_series;
	uint32_t unit;
};

struct go_function {
	struct go_record record;
	uint64_t start;
	uint64_t size;
	uint64_t extras; /* in the table: the places of its other series, and then of its data */
	uint8_t flags;
	uint8_t nr_data;
};

struct go_table {
	struct go_header header;
	struct go_module module;
	char *section;	   /* a copy of the one that holds the table */
	const char *bytes; /* the table, with a NUL after it; NULL if there is none */
	size_t size;
	bool is_damaged;
	bool sought_data;
	uint64_t data; /* the address that functions' data counts from, or 0 */
};

/* Never NULL. */
struct go_table *go_table_of(struct image *image);
void go_table_free(struct go_table *table);

/* Each of these is false or NULL for what is not wholly in the table. */
bool go_read(const struct go_table *table, uint64_t offset, void *bytes, size_t size);
const char *go_text(const struct go_table *table, uint64_t part, uint32_t offset);
bool go_function_number(const struct go_table *table, size_t number, struct go_function *function);
bool go_function_around(const struct go_table *table, uint64_t address,
			struct go_function *function);
/* A series gives a value to each byte of a function's code. Returns -1 where it has none. */
int32_t go_value_at(const struct go_table *table, uint32_t place, uint64_t into_function);

struct dso_symbol go_symbol_at(struct image *image, uint64_t address);
struct go_frame go_frame_at(struct image *image, uint64_t address);
/* lines.c. As dso_source_lines(). */
size_t go_source_lines(struct image *image, uint64_t address,
		       struct source_line lines[MAX_SOURCE_LINES]);

#endif
