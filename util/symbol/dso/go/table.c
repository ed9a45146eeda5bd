#include "util/symbol/dso/go/table.h"

#include <string.h>

/* Far more changes of value than the longest real function has. */
#define MAX_STEPS (1 << 18)
#define MAX_TEXT  16384

#define STARTS_STACK   1
#define SWITCHES_STACK 2

/* The index of functions is a list of these, and then the end of the last function. */
struct index_entry {
	uint32_t start;
	uint32_t record;
};

static bool is_header(const struct go_header *header, size_t size)
{
	return (header->version == GO_1_18 || header->version == GO_1_20) && !header->zero &&
	       header->pointer_size == sizeof(uint64_t) && header->instruction_unit &&
	       header->names >= sizeof(*header) && header->names <= header->units &&
	       header->units <= header->files && header->files <= header->series &&
	       header->series <= header->functions && header->functions < size &&
	       header->nr_functions < (size - header->functions) / sizeof(struct index_entry);
}

/* An external linker may have put the table in the middle of other read-only data. */
static void read_table(struct image *image, struct go_table *table)
{
	const GElf_Shdr *section = &image->go.table;
	struct go_header *header = &table->header;

	table->section = image_copy_section(image, section);
	for (size_t at = 0; table->section && at + sizeof(*header) <= section->sh_size;
	     at += sizeof(uint64_t)) {
		memcpy(header, table->section + at, sizeof(*header));
		if (!is_header(header, section->sh_size - at)) {
			table->is_damaged |= !at && (header->version | 1) == GO_1_20;
			continue;
		}
		table->module = go_module_find(image, section->sh_addr + at, header);
		header->text = table->module.words[GO_TEXT_WORD] ?: header->text;
		table->is_damaged = !header->text;
		table->bytes = header->text ? table->section + at : NULL;
		table->size = section->sh_size - at;
		break;
	}
	if (table->bytes)
		return;
	free(table->section);
	table->section = NULL;
}

struct go_table *go_table_of(struct image *image)
{
	if (!image->go_table) {
		image->go_table = must_alloc(1, sizeof(*image->go_table));
		if (image->is_go)
			read_table(image, image->go_table);
	}
	return image->go_table;
}

void go_table_free(struct go_table *table)
{
	if (table)
		free(table->section);
	free(table);
}

bool go_read(const struct go_table *table, uint64_t offset, void *bytes, size_t size)
{
	if (!table->bytes || offset > table->size || size > table->size - offset)
		return false;
	memcpy(bytes, table->bytes + offset, size);
	return true;
}

const char *go_text(const struct go_table *table, uint64_t part, uint32_t offset)
{
	const char *text = part + offset < table->size ? table->bytes + part + offset : NULL;

	return text && *text && strnlen(text, MAX_TEXT) < MAX_TEXT ? text : NULL;
}

struct series {
	uint64_t next; /* in the table */
	uint64_t end;  /* of the code that has the value */
	uint32_t value;
	uint32_t steps;
};

static bool read_number(const struct go_table *table, struct series *series, uint32_t *number)
{
	*number = 0;
	for (unsigned int shift = 0; shift < 32 && series->next < table->size; shift += 7) {
		uint8_t byte = (uint8_t)table->bytes[series->next++];

		*number |= (uint32_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

/* A step is a change of the value, with its sign in the lowest bit, and how long that lasts. */
static bool step(const struct go_table *table, struct series *series)
{
	uint32_t change, length;

	if (series->steps == MAX_STEPS || !read_number(table, series, &change) ||
	    (!change && series->steps) || !read_number(table, series, &length))
		return false;
	series->steps++;
	series->value += change & 1 ? ~(change >> 1) : change >> 1;
	series->end += (uint64_t)length * table->header.instruction_unit;
	return true;
}

static struct series start_series(const struct go_table *table, uint32_t place)
{
	return (struct series){ .next = place ? table->header.series + place : table->size,
				.value = UINT32_MAX };
}

int32_t go_value_at(const struct go_table *table, uint32_t place, uint64_t into_function)
{
	for (struct series series = start_series(table, place); step(table, &series);)
		if (into_function < series.end)
			return (int32_t)series.value;
	return -1;
}

static struct index_entry index_entry(const struct go_table *table, size_t number)
{
	struct index_entry entry = { 0 };

	go_read(table, table->header.functions + number * sizeof(entry), &entry, sizeof(entry));
	return entry;
}

bool go_function_number(const struct go_table *table, size_t number, struct go_function *function)
{
	struct index_entry entry = index_entry(table, number);
	uint64_t at = table->header.functions + entry.record;
	uint8_t tail[4];

	if (number >= table->header.nr_functions ||
	    !go_read(table, at, &function->record, sizeof(function->record)) ||
	    function->record.entry != entry.start)
		return false;
	/* Go 1.20 added the function's first line. */
	at += sizeof(function->record) + (table->header.version == GO_1_20 ? sizeof(int32_t) : 0);
	if (!go_read(table, at, tail, sizeof(tail)))
		return false;
	function->start = table->header.text + entry.start;
	function->size = index_entry(table, number + 1).start - entry.start;
	function->extras = at + sizeof(tail);
	function->flags = tail[1];
	function->nr_data = tail[3];
	return true;
}

/* The index has no ends, and padding or C code may follow a function. Its frame sizes do end. */
bool go_function_around(const struct go_table *table, uint64_t address,
			struct go_function *function)
{
	size_t low = 0, high = table->bytes ? table->header.nr_functions : 0;
	struct series sizes;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (table->header.text + index_entry(table, middle).start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || !go_function_number(table, low - 1, function))
		return false;
	for (sizes = start_series(table, function->record.frame_sizes); step(table, &sizes);)
		;
	function->size = MIN(function->size, sizes.end);
	return address - function->start < function->size;
}

struct dso_symbol go_symbol_at(struct image *image, uint64_t address)
{
	const struct go_table *table = go_table_of(image);
	struct go_function function;
	const char *name = go_function_around(table, address, &function) ?
				   go_text(table, table->header.names, function.record.name) :
				   NULL;

	return name ? (struct dso_symbol){ name, function.start, function.size, LANGUAGE_GO } :
		      (struct dso_symbol){ 0 };
}

struct go_frame go_frame_at(struct image *image, uint64_t address)
{
	const struct go_table *table = go_table_of(image);
	struct go_function function;
	int32_t size;

	if (!go_function_around(table, address, &function))
		return (struct go_frame){ 0 };
	size = go_value_at(table, function.record.frame_sizes, address - function.start);
	return (struct go_frame){ size >= 0, function.flags & (STARTS_STACK | SWITCHES_STACK),
				  (uint32_t)size };
}
