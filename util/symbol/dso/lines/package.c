#include "util/symbol/dso/lines/package.h"

#include <string.h>

#define MAX_COLUMNS 8
#define MAX_PROBES  4096

/*
 * After this come a hash table of ids, the row of each, the section of each column, and the rows:
 * first all their offsets, and then all their sizes.
 */
struct index_header {
	uint32_t version; /* 2 for GNU's extension of DWARF 4 */
	uint32_t nr_columns;
	uint32_t nr_rows;
	uint32_t nr_slots;
};

static uint32_t word_at(const char *words, uint64_t index)
{
	uint32_t word;

	memcpy(&word, words + index * sizeof(word), sizeof(word));
	return word;
}

/* Rows count from 1, and 0 is none. */
static uint32_t find_row(const struct index_header *header, const char *ids, uint64_t id)
{
	const char *rows = ids + header->nr_slots * sizeof(id);
	uint64_t mask = header->nr_slots - 1, slot = id & mask;

	for (size_t i = 0; i < MAX_PROBES && word_at(rows, slot); i++) {
		if (memcmp(ids + slot * sizeof(id), &id, sizeof(id)) == 0)
			return word_at(rows, slot);
		slot = (slot + (id >> 32 | 1)) & mask;
	}
	return 0;
}

/* NR_DIVIDED_PARTS for a section that is not needed. */
static enum part part_of(uint32_t section, uint32_t version)
{
	switch (section) {
	case 1:
		return PART_INFO;
	case 3:
		return PART_ABBREVIATIONS;
	case 6:
		return PART_STRING_OFFSETS;
	case 8:
		return version == 5 ? PART_RANGE_LISTS : NR_DIVIDED_PARTS;
	default:
		return NR_DIVIDED_PARTS;
	}
}

bool package_narrow(struct slice index, uint64_t id, struct slice parts[NR_DIVIDED_PARTS])
{
	struct index_header header;
	uint64_t columns, table_bytes, row;
	const char *sections;

	if (index.size < sizeof(header))
		return false;
	memcpy(&header, index.bytes, sizeof(header));
	columns = header.nr_columns;
	table_bytes = sizeof(header) + header.nr_slots * (sizeof(id) + sizeof(uint32_t));
	if ((header.version != 2 && header.version != 5) || !header.nr_slots ||
	    columns > MAX_COLUMNS ||
	    table_bytes + (1 + 2ULL * header.nr_rows) * columns * sizeof(uint32_t) > index.size)
		return false;
	sections = index.bytes + table_bytes;
	row = find_row(&header, index.bytes + sizeof(header), id);
	if (!row || row > header.nr_rows)
		return false;
	for (uint64_t column = 0; column < columns; column++) {
		enum part part = part_of(word_at(sections, column), header.version);
		uint64_t offset = word_at(sections, row * columns + column);
		uint64_t size = word_at(sections, (header.nr_rows + row) * columns + column);

		if (part == NR_DIVIDED_PARTS)
			continue;
		if (offset + size > parts[part].size)
			return false;
		parts[part] = (struct slice){ size ? parts[part].bytes + offset : NULL, size };
	}
	return true;
}
