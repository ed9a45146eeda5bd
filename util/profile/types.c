#include "util/profile/types.h"

#include <string.h>

#include "util/base/text.h"

#define MUTEX_SPIN "mutex-spin"

#define TYPE_ROW(id, name, side, alias, source, traits, kernel_struct, zeros, arg) \
	{ name side, name, side, alias, kernel_struct, source, zeros },

const struct type_info lock_types[NR_LOCK_TYPES] = { LOCK_TYPES(TYPE_ROW, 0) };

uint32_t types_family(uint32_t types)
{
	for (uint32_t left = types & TYPES_ALL; left; left &= left - 1) {
		int type = __builtin_ctz(left);
		const char *side = lock_types[type].side;

		if (*side)
			types |= side[1] == 'R' ? TYPE_BIT(type) << 1 : TYPE_BIT(type) >> 1;
	}
	return types;
}

const char *types_name(uint32_t types)
{
	int first = __builtin_ctz(types | TYPE_MUTEX_SPIN);

	if (first >= NR_LOCK_TYPES)
		return types == TYPE_MUTEX_SPIN ? MUTEX_SPIN : "mixed";
	if (types == TYPE_BIT(first) || types == (TYPE_BIT(LOCK_SLEEP) | TYPE_BIT(LOCK_USER_SLEEP)))
		return lock_types[first].name;
	return types == types_family(TYPE_BIT(first)) ? lock_types[first].family : "mixed";
}

const char *types_space(uint32_t types)
{
	return !(types & TYPES_USER) ? "kernel" : types & ~TYPES_USER ? "mixed" : "user";
}

/* Whether the text is that name, alone or with that side after it. */
static bool spells(const char *text, const char *name, const char *side)
{
	return *name && *text == *name && text_starts_with(text, name) &&
	       (!text[strlen(name)] || strcmp(text + strlen(name), side) == 0);
}

uint32_t types_of_name(const char *name)
{
	uint32_t types = 0;

	if (strcmp(name, MUTEX_SPIN) == 0 || strcmp(name, "mutex:spin") == 0)
		return TYPE_MUTEX_SPIN;
	array_for_each(type, lock_types)
		if (spells(name, type->family, type->side) || spells(name, type->alias, type->side))
			types |= TYPE_BIT(type - lock_types);
	return types;
}

void types_list(struct strings *names)
{
	/* The first row, which is "unknown", goes last. */
	for (size_t i = 1; i <= NR_LOCK_TYPES; i++) {
		const struct type_info *type = &lock_types[i % NR_LOCK_TYPES];

		if (strcmp(type->side, ":R") == 0)
			strings_add(names, type->family);
		if (i != LOCK_USER_SLEEP)
			strings_add(names, type->name);
		if (i == LOCK_MUTEX)
			strings_add(names, MUTEX_SPIN);
	}
}

void types_add_names(uint32_t types, struct strings *names)
{
	if (types & TYPE_BIT(LOCK_SLEEP))
		types &= ~TYPE_BIT(LOCK_USER_SLEEP);
	array_for_each(type, lock_types)
		if (types & TYPE_BIT(type - lock_types))
			strings_add(names, type->name);
}

uint32_t types_of_names(const struct strings *names)
{
	uint32_t types = 0;

	vec_for_each(name, names)
		types |= types_of_name(*name);
	return types;
}

char *types_advice(void)
{
	AUTO_STRINGS all = { 0 };
	AUTO_FREE char *known = NULL;

	types_list(&all);
	vec_for_each(name, &all)
		if (!strchr(*name, ':'))
			text_append(&known, ", ", *name);
	return must_format("use %s (:R or :W picks one side)", known);
}
