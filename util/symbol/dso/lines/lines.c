/* The file and line of an address, and of each call that was inlined there. */
#include <dwarf.h>

#include "util/symbol/dso/image.h"
#include "util/symbol/dso/lines/scopes.h"

struct lines {
	VEC(Dwarf_Die) units;
	struct spans code; /* from the units themselves, as clang writes no .debug_aranges */
	struct set scopes;
	struct set paths;
};

static struct lines *lines_of(struct image *image)
{
	Dwarf_CU *unit = NULL;
	struct lines *lines;
	Dwarf_Die die;
	Dwarf *dwarf;
	uint8_t type;

	if (image->lines)
		return image->lines;
	lines = image->lines = must_alloc(1, sizeof(*lines));
	dwarf = image_source_dwarf(image);
	/* Skeleton units are left out: libdw would open their .dwo files with no checks. */
	while (dwarf && lines->units.nr < MAX_SPANS &&
	       dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL) == 0) {
		if (type != DW_UT_compile)
			continue;
		spans_add_die(&lines->code, &die, lines->units.nr);
		vec_push(&lines->units, die);
	}
	spans_index(&lines->code);
	return lines;
}

static const char *full_path(struct lines *lines, Dwarf_Die *unit, const char *file)
{
	Dwarf_Attribute attribute;
	const char *directory;

	if (!file || file[0] == '/')
		return file;
	directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	if (!directory || directory[0] != '/')
		return file;
	return set_keep_text(&lines->paths, must_format("%s/%s", directory, file));
}

static bool number_of(Dwarf_Die *die, unsigned int name, Dwarf_Word *value)
{
	Dwarf_Attribute attribute;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), value) == 0;
}

static struct source_line call_site(struct lines *lines, Dwarf_Die *unit, Dwarf_Die *call)
{
	struct source_line site = { 0 };
	Dwarf_Files *files;
	Dwarf_Word number;

	if (number_of(call, DW_AT_call_file, &number) && dwarf_getsrcfiles(unit, &files, NULL) == 0)
		site.file = full_path(lines, unit, dwarf_filesrc(files, number, NULL, NULL));
	if (site.file && number_of(call, DW_AT_call_line, &number))
		site.line = (uint32_t)number;
	site.file = site.file ?: "??";
	return site;
}

static bool is_inlined(struct scope *scope)
{
	return scope && dwarf_tag(&scope->die) == DW_TAG_inlined_subroutine;
}

size_t image_source_lines(struct image *image, uint64_t address,
			  struct source_line lines[MAX_SOURCE_LINES])
{
	struct lines *known = lines_of(image);
	size_t index = spans_find(&known->code, address), inlined = 0, nr = 0;
	Dwarf_Die *unit = index < known->units.nr ? &known->units.items[index] : NULL;
	Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, address) : NULL;
	struct source_line position = { 0 };
	struct scope *scope;
	int number;

	if (!row || dwarf_lineno(row, &number))
		return 0;
	position.file = full_path(known, unit, dwarf_linesrc(row, NULL, NULL));
	position.line = (uint32_t)number;
	if (!position.file)
		return 0;
	scope = scopes_find(&known->scopes, unit, address);
	for (struct scope *outer = scope; is_inlined(outer); outer = outer->parent)
		inlined++;
	/* If there are too many, the outer ones are kept: they are the program's own code. */
	for (; is_inlined(scope); scope = scope->parent) {
		if (inlined-- < MAX_SOURCE_LINES) {
			position.function = scopes_name(&known->scopes, scope);
			lines[nr++] = position;
		}
		position = call_site(known, unit, &scope->die);
	}
	lines[nr++] = position;
	return nr;
}

void lines_free(struct lines *lines)
{
	if (!lines)
		return;
	vec_free(&lines->units);
	spans_free(&lines->code);
	scopes_free(&lines->scopes);
	set_free(&lines->paths, free);
	free(lines);
}
