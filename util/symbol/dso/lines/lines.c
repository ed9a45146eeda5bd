/* The file and line of an address, and of each call that was inlined there. */
#include <dwarf.h>

#include "util/symbol/dso/lines/scopes.h"
#include "util/symbol/dso/lines/split.h"

struct source_unit {
	Dwarf_Die die;	     /* which has the lines and the names of the files */
	Dwarf_Die functions; /* the same, or the rest of a skeleton once that is found */
	struct split_unit *split;
	bool is_skeleton;
	bool sought_split;
};

struct lines {
	VEC(struct source_unit) units;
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
	/* Asked for the last of these, libdw would open a skeleton's .dwo file with no checks. */
	while (dwarf && lines->units.nr < MAX_SPANS &&
	       dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL) == 0) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		spans_add_die(&lines->code, &die, 0, lines->units.nr);
		vec_push(&lines->units,
			 (struct source_unit){ die, die, .is_skeleton = type == DW_UT_skeleton });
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

static struct source_unit *unit_at(struct image *image, uint64_t address)
{
	struct lines *lines = lines_of(image);
	size_t index = spans_find(&lines->code, address);

	return index < lines->units.nr ? &lines->units.items[index] : NULL;
}

static struct scope *scope_at(struct image *image, struct source_unit *unit, uint64_t address)
{
	Dwarf_Addr base = 0;
	Dwarf_Die rest;

	if (unit->is_skeleton && !unit->sought_split) {
		unit->sought_split = true;
		unit->split = split_unit_open(image, &unit->die, &rest);
		if (unit->split)
			unit->functions = rest;
	}
	if (unit->split && dwarf_lowpc(&unit->die, &base))
		base = 0;
	return scopes_find(&image->lines->scopes, &unit->functions, base, address);
}

size_t image_source_lines(struct image *image, uint64_t address,
			  struct source_line lines[MAX_SOURCE_LINES])
{
	struct lines *known = lines_of(image);
	struct source_unit *source = unit_at(image, address);
	Dwarf_Die *unit = source ? &source->die : NULL;
	size_t inlined = 0, nr = 0;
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
	scope = scope_at(image, source, address);
	for (struct scope *outer = scope; is_inlined(outer); outer = outer->parent)
		inlined++;
	/* If there are too many, the outer ones are kept: they are the program's own code. */
	for (; is_inlined(scope); scope = scope->parent) {
		if (inlined-- < MAX_SOURCE_LINES) {
			position.function = scopes_name(&known->scopes, scope);
			position.language = scope->language;
			lines[nr++] = position;
		}
		position = call_site(known, unit, &scope->die);
	}
	lines[nr++] = position;
	return nr;
}

enum missing image_why_no_lines(struct image *image, uint64_t address, size_t nr)
{
	const struct source_unit *unit = unit_at(image, address);
	const struct image *owner = image_source_file(image);

	if (nr)
		return unit && unit->is_skeleton && !unit->split ? MISSING_DWO : MISSING_NONE;
	if (owner && owner->has_debug_info && !owner->was_expanded)
		return MISSING_FILE;
	if (owner && owner->dwarf_problem)
		return owner->dwarf_problem;
	return owner && owner->has_debug_info && owner->dwarf_is_whole && !image->lines->units.nr ?
		       MISSING_DAMAGED :
		       MISSING_STRIPPED;
}

/* Lines that have been read are as good as any, and without them nothing has been handed out. */
void image_read_lines_again(struct image *image)
{
	struct image *owner = image_source_file(image);

	if (owner && !owner->dwarf_is_whole)
		owner->sought_supplement = false;
	if (!image->lines || image->lines->units.nr)
		return;
	lines_free(image->lines);
	image->lines = NULL;
}

void lines_free(struct lines *lines)
{
	if (!lines)
		return;
	vec_for_each(unit, &lines->units)
		split_unit_free(unit->split);
	vec_free(&lines->units);
	spans_free(&lines->code);
	scopes_free(&lines->scopes);
	set_free(&lines->paths, free);
	free(lines);
}
