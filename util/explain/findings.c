#include "util/explain/findings.h"

#include <inttypes.h>

#include "util/base/text.h"
#include "util/profile/names.h"
#include "util/profile/plain_name.h"
#include "util/profile/types.h"
#include "util/report/columns.h"
#include "util/runtime/user_stack.h"

#define FRAMES_OF_PLACE 3

static void add_to(struct named_part *part, const struct entry *entry,
		   const struct figures *figures)
{
	if (!part->largest || entry->figures.total > part->largest->figures.total)
		part->largest = entry;
	figures_add(&part->figures, figures);
}

/* Takes over the name. */
static void add_part(struct named_parts *parts, char *name, const struct entry *entry,
		     const struct figures *figures)
{
	struct named_part *part =
		set_find(&parts->index, hash_string(0, name), set_same_name, name);

	if (part) {
		free(name);
	} else {
		part = must_copy(&(struct named_part){ .name = name }, sizeof(*part));
		set_add(&parts->index, hash_string(0, name), part);
		vec_push(parts, part);
	}
	add_to(part, entry, figures);
}

/* A function without its offset. Code that has no name is known by its file and its place there. */
static char *code_name(const struct label *label)
{
	AUTO_FREE char *function = NULL;

	if (name_is_address(label->name) && label->dso)
		return must_format("%s+%s", basename(label->dso), label->name);
	function = name_of_function(label->name);
	return name_fitted(function, LONGEST_FUNCTION_NAME);
}

/* The program's own code under a kernel lock's frames, or NULL. */
static const struct frame *own_code_in(const struct stack *stack)
{
	for (size_t i = 0; i < stack->nr && stack->frames[0]->kernel; i++)
		if (!stack->frames[i]->kernel && !user_frame_is_runtime(stack->frames[i]))
			return stack->frames[i]->function ? stack->frames[i] : NULL;
	return NULL;
}

static void add_waiters(struct finding *finding, const struct entry *entry)
{
	const struct label *label =
		&entry->labels[entry->labels[KEY_CALLER].name ? KEY_CALLER : KEY_UCALLER];
	AUTO_FREE char *caller = label->name ? code_name(label) : NULL;

	if (!caller)
		return;
	if (!entry->stacks.nr)
		add_part(&finding->waiters, must_strdup(caller), entry, &entry->figures);
	vec_for_each(part, &entry->stacks) {
		const struct frame *own =
			entry->labels[KEY_CALLER].name ? own_code_in((*part)->stack) : NULL;
		AUTO_FREE char *outer =
			own ? name_fitted(own->function, LONGEST_FUNCTION_NAME) : NULL;

		add_part(&finding->waiters,
			 own ? must_format("%s (in %s)", outer, caller) : must_strdup(caller),
			 entry, &(*part)->figures);
	}
}

static void add_places(struct named_parts *places, const struct entry *entry,
		       const struct entry_stacks *stacks)
{
	vec_for_each(part, stacks)
		if ((*part)->stack->nr)
			add_part(places, stack_outline((*part)->stack, FRAMES_OF_PLACE), entry,
				 &(*part)->figures);
}

static void add_blame(struct finding *finding, const struct profile *profile,
		      const struct entry *entry)
{
	const struct label *holder = &entry->labels[KEY_HOLDER];
	enum cause cause = cause_of_name(entry->labels[KEY_CAUSE].name);

	if (holder->name && strcmp(holder->name, NAME_NONE) != 0)
		add_part(&finding->holders, code_name(holder), entry, &entry->figures);
	if (!entry->labels[KEY_CAUSE].name)
		return;
	figures_add(&finding->by_cause[cause], &entry->figures);
	if (profile->meta.stacks_of)
		add_places(&finding->places[cause], entry, &entry->stacks);
	vec_for_each(part, &entry->stacks)
		add_places(&finding->places[cause], entry, &(*part)->holders);
}

/* Locks of one name and kind are one finding. Without locks, a profile has one for each kind. */
static char *identity_of(const struct entry *entry)
{
	const char *name = entry_lock_name(entry);

	return must_format("%s\n%" PRIx64 "\n%s\n%" PRIx32 "\n%d", name ?: "",
			   name ? 0 : entry->labels[KEY_ADDR].id, entry->kind ?: "",
			   types_family(entry->types), entry->unsure);
}

static void add_row(struct findings *findings, const struct profile *profile,
		    struct entry *const *row)
{
	const struct entry *entry = *row;
	AUTO_FREE char *identity = identity_of(entry);
	uint64_t hash = hash_string(0, identity);
	struct finding *finding = set_find(&findings->index, hash, set_same_name, identity);

	if (!finding) {
		finding = must_alloc(1, sizeof(*finding));
		finding->lock.name = must_strdup(identity);
		set_add(&findings->index, hash, finding);
		vec_push(&findings->list, finding);
	}
	add_to(&finding->lock, entry, &entry->figures);
	finding->types |= entry->types;
	if (!entry->unsure)
		vec_push(&finding->rows, (uint64_t)(row - profile->entries.items));
	set_add_once(&finding->instances, hash_number(0, entry->labels[KEY_ADDR].id), finding);
	add_waiters(finding, entry);
	add_blame(finding, profile, entry);
}

/* A finding starts with a part, so this is for both. */
static int compare_parts(const void *left, const void *right)
{
	const struct named_part *a = *(struct named_part *const *)left;
	const struct named_part *b = *(struct named_part *const *)right;

	return COMPARE(b->figures.total, a->figures.total) ?: strcmp(a->name, b->name);
}

static const struct long_wait *longest_of(const struct profile *profile, const struct entry *entry)
{
	const char *name = entry_lock_name(entry);

	vec_for_each(wait, &profile->longest)
		if (!entry->unsure && text_compare(wait->lock, name) == 0 &&
		    wait->kind == entry->kind &&
		    (name || (entry->addr && wait->addr == entry->addr)))
			return wait;
	return NULL;
}

struct findings findings_of(const struct profile *profile)
{
	struct findings findings = { .totals = profile_totals(profile) };
	struct set threads = { 0 };

	profile_for_each_row(entry, profile) {
		uint64_t thread = (*entry)->labels[KEY_TASK].id;

		if (!(*entry)->unsure || (*entry)->evidence == EVIDENCE_HANDED_OVER)
			add_row(&findings, profile, entry);
		if (!(*entry)->unsure && thread)
			set_add_once(&threads, hash_number(0, thread), *entry);
	}
	findings.threads = threads.nr;
	set_free(&threads, NULL);
	vec_sort(&findings.list, compare_parts);
	vec_for_each(item, &findings.list) {
		struct finding *finding = *item;

		vec_sort(&finding->waiters, compare_parts);
		vec_sort(&finding->holders, compare_parts);
		array_for_each(places, finding->places)
			vec_sort(places, compare_parts);
		finding->longest = longest_of(profile, finding->lock.largest);
	}
	return findings;
}

static void free_part(void *item)
{
	struct named_part *part = item;

	free(part->name);
	figures_free(&part->figures);
	free(part);
}

static void free_parts(struct named_parts *parts)
{
	set_free(&parts->index, free_part);
	vec_free(parts);
}

static void free_finding(void *item)
{
	struct finding *finding = item;

	vec_free(&finding->rows);
	set_free(&finding->instances, NULL);
	free_parts(&finding->waiters);
	free_parts(&finding->holders);
	for (enum cause cause = 0; cause < NR_CAUSES; cause++) {
		figures_free(&finding->by_cause[cause]);
		free_parts(&finding->places[cause]);
	}
	free_part(finding);
}

void findings_free(struct findings *findings)
{
	set_free(&findings->index, free_finding);
	vec_free(&findings->list);
	figures_free(&findings->totals);
}

const char *finding_lock_name(const struct finding *finding)
{
	const struct entry *entry = finding->lock.largest;

	return entry_lock_name(entry) ?: entry->addr ? entry->labels[KEY_ADDR].name : NULL;
}
