/* The file and line of an address in Go code, and of each call that was inlined there. */
#include "util/symbol/dso/go/table.h"

/* Which of a function's series numbers its inlined calls, and which of its data lists them. */
#define INLINING_SERIES 2
#define INLINING_DATA	3
#define NO_DATA		UINT32_MAX
#define MAX_DEPTH	256
/* How many functions' lists must make sense, and among how many functions they are looked for. */
#define WITNESSES	16
#define MOST_CANDIDATES 4096

struct inlined_call {
	uint32_t name;
	uint32_t site; /* an instruction of the function that has the call's file and line */
};

static uint32_t extra(const struct go_table *table, const struct go_function *function,
		      uint64_t index, uint32_t otherwise)
{
	go_read(table, function->extras + index * sizeof(otherwise), &otherwise, sizeof(otherwise));
	return otherwise;
}

static uint32_t list_of_calls(const struct go_table *table, const struct go_function *function)
{
	if (function->nr_data <= INLINING_DATA)
		return NO_DATA;
	return extra(table, function, (uint64_t)function->record.nr_series + INLINING_DATA,
		     NO_DATA);
}

/* False unless it names a function and a place in this one. `data` is where the lists are. */
static bool read_call(struct image *image, uint64_t data, const struct go_function *function,
		      uint32_t number, struct inlined_call *call)
{
	const struct go_table *table = image->go_table;
	bool is_old = table->header.version == GO_1_18;
	uint64_t size = is_old ? 20 : 16, skip = is_old ? 12 : 4;
	uint32_t list = list_of_calls(table, function);
	const char *name;

	if (!data || list == NO_DATA ||
	    !image_read(image, data + list + number * size + skip, call, sizeof(*call)) ||
	    call->site >= function->size || !call->name ||
	    call->name >= table->header.units - table->header.names)
		return false;
	name = go_text(table, table->header.names, call->name);
	return name && !name[-1];
}

static bool lists_make_sense(struct image *image, uint64_t data)
{
	const struct go_table *table = image->go_table;
	struct go_function function;
	struct inlined_call call;
	size_t seen = 0;

	for (size_t i = 0; i < MOST_CANDIDATES && seen < WITNESSES; i++) {
		if (!go_function_number(table, i, &function) ||
		    list_of_calls(table, &function) == NO_DATA)
			continue;
		if (!read_call(image, data, &function, 0, &call))
			return false;
		seen++;
	}
	return seen;
}

static uint64_t data_of(struct image *image)
{
	struct go_table *table = image->go_table;

	for (size_t i = GO_FIRST_DATA_WORD; i < GO_MODULE_WORDS && !table->sought_data; i++)
		if (!table->data && lists_make_sense(image, table->module.words[i]))
			table->data = table->module.words[i];
	table->sought_data = true;
	return table->data;
}

static struct source_line position_at(const struct go_table *table,
				      const struct go_function *function, uint64_t into)
{
	int32_t file = go_value_at(table, function->record.files, into);
	int32_t line = go_value_at(table, function->record.lines, into);
	uint64_t index = (uint64_t)function->record.unit + (uint32_t)file;
	uint32_t path;

	if (file < 0 || line < 0 ||
	    !go_read(table, table->header.units + index * sizeof(path), &path, sizeof(path)))
		return (struct source_line){ 0 };
	return (struct source_line){ .file = go_text(table, table->header.files, path),
				     .line = (uint32_t)line,
				     .language = LANGUAGE_GO };
}

size_t go_source_lines(struct image *image, uint64_t address,
		       struct source_line lines[MAX_SOURCE_LINES])
{
	const struct go_table *table = go_table_of(image);
	struct source_line all[MAX_DEPTH];
	struct go_function function;
	uint32_t inlining;
	uint64_t into;

	if (!go_function_around(table, address, &function))
		return 0;
	inlining = function.record.nr_series > INLINING_SERIES ?
			   extra(table, &function, INLINING_SERIES, 0) :
			   0;
	into = address - function.start;
	for (size_t nr = 0; nr < MAX_DEPTH;) {
		int32_t number = go_value_at(table, inlining, into);
		struct source_line *position = &all[nr++];
		struct inlined_call call;

		*position = position_at(table, &function, into);
		if (!position->file)
			break;
		if (number < 0)
			return keep_outer_lines(lines, all, nr);
		if (!read_call(image, data_of(image), &function, (uint32_t)number, &call) ||
		    call.site == into)
			break;
		position->function = go_text(table, table->header.names, call.name);
		into = call.site;
	}
	return 0;
}
