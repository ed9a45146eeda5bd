/* The index of a .dwp package, which says what part of each section belongs to a unit. */
#ifndef UTIL_SYMBOL_DSO_LINES_PACKAGE_H
#define UTIL_SYMBOL_DSO_LINES_PACKAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct slice {
	const char *bytes;
	size_t size;
};

/* The sections that a package divides among its units, of those that lockstat needs. */
enum part {
	PART_INFO,
	PART_ABBREVIATIONS,
	PART_STRING_OFFSETS,
	PART_RANGE_LISTS,
	NR_DIVIDED_PARTS,
};

/* Narrows whole sections to the unit with that id. False if the index does not have it. */
bool package_narrow(struct slice index, uint64_t id, struct slice parts[NR_DIVIDED_PARTS]);

#endif
