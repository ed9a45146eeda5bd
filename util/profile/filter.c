#include "util/profile/filter.h"

#include <string.h>

#include "util/base/parse.h"
#include "util/base/text.h"

#define BARE_ADDRESS_DIGITS 16

void filters_free(struct filters *filters)
{
	strings_free(&filters->type_names);
	strings_free(&filters->kinds);
	strings_free(&filters->excluded);
	strings_free(&filters->locks);
	strings_free(&filters->functions);
	strings_free(&filters->skip_frames);
}

bool filters_drop_waits(const struct filters *filters)
{
	return filters->types || filters->kinds.nr || filters->locks.nr ||
	       filters_see_stacks(filters) || filters->min_wait;
}

bool filters_see_stacks(const struct filters *filters)
{
	return filters->functions.nr || filters->excluded.nr;
}

bool filters_pass_type(const struct filters *filters, uint32_t types, const char *kind)
{
	return (!filters->types && !filters->kinds.nr) || types & filters->types ||
	       strings_have(&filters->kinds, kind);
}

bool filters_pass_stack(const struct filters *filters, const struct stack *stack)
{
	vec_for_each(function, &filters->excluded)
		if (stack_mentions(stack, *function))
			return false;
	vec_for_each(function, &filters->functions)
		if (stack_mentions(stack, *function))
			return true;
	return !filters->functions.nr || !stack->nr;
}

bool filter_lock_address(const char *item, uint64_t *address)
{
	/* A short word such as "face" is a name, although it is also a number. */
	return (text_starts_with(item, "0x") || strlen(item) == BARE_ADDRESS_DIGITS) &&
	       parse_hex(item, address);
}

const char *filter_lock_name(const char *item)
{
	static const struct {
		const char *in_perf;
		const char *name;
	} spellings[] = {
		{ "mmap_lock", "mm_struct.mmap_lock" },
		{ "rq_lock", "rq.__lock" },
		{ "siglock", "sighand_struct.siglock" },
		{ "zone_lock", "zone.lock" },
	};

	array_for_each(spelling, spellings)
		if (strcmp(item, spelling->in_perf) == 0)
			return spelling->name;
	return item;
}

char *filter_lock_base(const char *item, uint64_t *offset)
{
	const char *plus = strrchr(item, '+');

	if (plus && text_starts_with(plus, "+0x") && parse_hex(plus + 1, offset))
		return must(strndup(item, (size_t)(plus - item)));
	*offset = 0;
	return must_strdup(item);
}

bool filter_lock_may_be_global(const char *item)
{
	uint64_t address;

	return !filter_lock_address(item, &address) && !strpbrk(filter_lock_name(item), ".-&[@");
}

bool filter_is_lock(const char *item, const struct filtered_lock *lock)
{
	const char *name = lock->name ?: NAME_UNNAMED;
	uint64_t address;

	if (filter_lock_address(item, &address))
		return address == lock->address;
	if (*item == '&' && lock->cache)
		return strcmp(item + 1, lock->cache) == 0;
	return strcmp(item, name) == 0 || strcmp(filter_lock_name(item), name) == 0;
}

void filters_describe(const struct filters *filters, struct meta *meta)
{
	struct meta news = { .filters = { .given = true,
					  .types = filters->type_names,
					  .locks = filters->locks,
					  .functions = filters->functions,
					  .excluded = filters->excluded,
					  .skip_frames = filters->skip_frames,
					  .min_wait = filters->min_wait } };

	if (meta_is_filtered(meta) || meta->filters.skip_frames.nr) {
		if (!meta_is_filtered(&news) && !filters->skip_frames.nr)
			return;
		news.filters.recorded_with.items = &meta->filters;
		news.filters.recorded_with.nr = 1;
	}
	meta_update(meta, &news);
}
