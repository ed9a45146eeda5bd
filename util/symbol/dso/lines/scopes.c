#include "util/symbol/dso/lines/scopes.h"

#include <dwarf.h>

#include "util/symbol/dso/demangle.h"

#define MAX_DEPTH      256
#define MAX_REFERENCES 16
#define MAX_QUALIFIERS 32

struct unit {
	VEC(struct scope *) scopes;
	struct numbers offsets; /* of each scope's entry, in order */
	struct spans code;
	Dwarf_Off walked_to;
	uint64_t base;
};

void spans_add_die(struct spans *spans, Dwarf_Die *die, uint64_t base, size_t item)
{
	bool needs_base = base && dwarf_hasattr(die, DW_AT_ranges);
	Dwarf_Addr own_base = 0, start, end;
	ptrdiff_t next = 0;

	while (spans->added.nr < MAX_SPANS &&
	       (next = dwarf_ranges(die, next, &own_base, &start, &end)) > 0) {
		uint64_t shift = needs_base && !own_base ? base : 0;

		/* Code that the linker has discarded is left at address 0, or in range lists at 1.
		 */
		if (start + shift > 1)
			spans_add(spans, start + shift, end + shift, item);
	}
}

static bool is_function(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
}

static bool is_container(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_module;
}

static bool is_block(int tag)
{
	return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static struct scope *add_scope(struct unit *unit, Dwarf_Die *die, struct scope *parent)
{
	struct scope *scope = must_alloc(1, sizeof(*scope));

	*scope = (struct scope){ .die = *die, .parent = parent };
	if (is_function(dwarf_tag(die)))
		spans_add_die(&unit->code, die, unit->base, unit->scopes.nr);
	vec_push(&unit->scopes, scope);
	vec_push(&unit->offsets, dwarf_dieoffset(die));
	return scope;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_DEPTH deep. */
static void add_children(struct unit *unit, Dwarf_Die *of, struct scope *parent, size_t depth)
{
	Dwarf_Die die;

	if (depth == MAX_DEPTH || dwarf_child(of, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);

		/* A false DW_AT_sibling could lead over the same entries again and again. */
		if (dwarf_dieoffset(&die) <= unit->walked_to || unit->scopes.nr >= MAX_SPANS)
			return;
		unit->walked_to = dwarf_dieoffset(&die);
		if (is_function(tag) || is_container(tag))
			add_children(unit, &die, add_scope(unit, &die, parent), depth + 1);
		else if (is_block(tag))
			add_children(unit, &die, parent, depth + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

static struct unit *unit_of(struct set *units, Dwarf_Die *die, uint64_t base)
{
	struct unit *unit;
	Dwarf_Die top;

	if (!set_claim(units, hash_number(0, (uintptr_t)die->cu), unit))
		return unit;
	unit->base = base;
	if (dwarf_diecu(die, &top, NULL, NULL))
		add_children(unit, &top, NULL, 0);
	spans_index(&unit->code);
	return unit;
}

struct scope *scopes_find(struct set *units, Dwarf_Die *unit_die, uint64_t base, uint64_t address)
{
	struct unit *unit = unit_of(units, unit_die, base);
	size_t index = spans_find(&unit->code, address);

	return index < unit->scopes.nr ? unit->scopes.items[index] : NULL;
}

/* The scope around an entry's declaration, which may be in another unit; or NULL. */
static struct scope *declared_in(struct set *units, Dwarf_Die die)
{
	Dwarf_Attribute link;
	struct unit *unit;
	size_t nr;

	for (int i = 0; i < MAX_REFERENCES && (dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
					       dwarf_attr(&die, DW_AT_specification, &link));
	     i++)
		if (!dwarf_formref_die(&link, &die))
			return NULL;
	unit = unit_of(units, &die, 0);
	nr = numbers_up_to(&unit->offsets, dwarf_dieoffset(&die));
	if (!nr || !unit->scopes.items || unit->offsets.items[nr - 1] != dwarf_dieoffset(&die))
		return NULL;
	return unit->scopes.items[nr - 1]->parent;
}

static const char *text_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *own_name(Dwarf_Die *die)
{
	const char *name = text_of(die, DW_AT_name);

	if (name)
		return name;
	if (dwarf_tag(die) == DW_TAG_namespace)
		return "(anonymous namespace)";
	return is_function(dwarf_tag(die)) ? "[unknown]" : "{unnamed type}";
}

static char *name_by_scopes(struct set *units, struct scope *scope)
{
	char *name = must_strdup(own_name(&scope->die));

	for (int i = 0; i < MAX_QUALIFIERS && (scope = declared_in(units, scope->die)); i++) {
		AUTO_FREE char *inner = name;

		name = must_format("%s::%s", own_name(&scope->die), inner);
	}
	return name;
}

const char *scopes_name(struct set *units, struct scope *scope)
{
	if (!scope->name) {
		const char *linkage = text_of(&scope->die, DW_AT_linkage_name) ?:
					      text_of(&scope->die, DW_AT_MIPS_linkage_name);

		scope->name = (linkage ? demangle(linkage) : NULL) ?: name_by_scopes(units, scope);
		scope->language = mangled_language(linkage ?: "");
	}
	return scope->name;
}

static void free_unit(void *item)
{
	struct unit *unit = item;

	vec_for_each(scope, &unit->scopes) {
		free((*scope)->name);
		free(*scope);
	}
	vec_free(&unit->scopes);
	vec_free(&unit->offsets);
	spans_free(&unit->code);
	free(unit);
}

void scopes_free(struct set *units)
{
	set_free(units, free_unit);
}
