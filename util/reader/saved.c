#include "util/reader/saved.h"

#include <string.h>

#include "util/base/text.h"
#include "util/profile/combine/regroup.h"
#include "util/profile/types.h"
#include "util/reader.h"
#include "util/reader/takers.h"
#include "util/reader/verdict.h"
#include "util/runtime/user_stack.h"

struct renaming {
	const struct profile *source;
	struct profile *profile;
	struct reader reader;
	struct named_stacks stacks;
	struct takers takers;
	uint32_t forced_types; /* that -Y names, now or when it was recorded */
	bool has_split;	       /* a row has become several */
};

/* Some of a row's waits, with the stacks that they had, and the row that they now belong in. */
struct piece {
	struct entry like;
	const struct stack *stack;
	const struct stack *holder;
	const struct figures *figures;
	bool is_idle;
};

struct pieces {
	VEC_MEMBERS(struct piece);
};

/* Where a row has several types, the rules get one that none of them is about. */
static enum lock_type type_of(const struct entry *entry, const struct stack *stack)
{
	bool is_user = entry->types & TYPES_USER && !(stack->nr && stack->frames[0]->kernel);
	uint32_t types = entry->types & (is_user ? TYPES_USER : TYPES_KERNEL);

	if (__builtin_popcount(types) == 1)
		return (enum lock_type)__builtin_ctz(types);
	return is_user ? LOCK_BARRIER : LOCK_UNKNOWN;
}

static bool has_lock_place(const struct entry *entry)
{
	return entry->lock_place && entry->lock_place->build_id && entry->lock_place->dso;
}

/* The same for all the rows that had one derived name, or by address, one lock. */
static uint64_t lock_of(const struct entry *entry)
{
	return hash_number((uintptr_t)entry->lock_place, entry->labels[KEY_ADDR].id);
}

/* Which of a lock's takers is the main one depends on their names, so it is chosen again. */
static void count_takers(struct renaming *renaming, const struct entry *entry)
{
	if (!entry->derived || !has_lock_place(entry) || renaming->source->meta.stacks_of)
		return;
	vec_for_each(part, &entry->stacks) {
		const struct frame *taker = saved_stack(&renaming->stacks, (*part)->stack,
							type_of(entry, (*part)->stack))
						    ->taker;

		if (taker && taker->function)
			takers_add(&renaming->takers, lock_of(entry), taker,
				   (*part)->figures.contended, true);
	}
}

static struct lock_label lock_again(struct renaming *renaming, const struct entry *entry,
				    const struct named_stack *waiter)
{
	struct lock_label label = { .place = *entry->lock_place };
	struct dso *dso = named_stacks_dso(&renaming->stacks, &label.place);
	struct frame named[MAX_SOURCE_LINES];
	const struct frame *taker;

	if (!entry->derived)
		return lock_label_of_variable(dso, label.place.address);
	label.memory = text_starts_with(entry_lock_name(entry) ?: "", "shared@") ? "shared" :
		       entry->types == TYPE_BIT(LOCK_USER_SLEEP) ? "polled" :
		       entry->types == TYPE_BIT(LOCK_SYSV)	 ? "sysv" :
								   "heap";
	user_code_name(dso, label.place.address, false, false, named);
	/* If the lock's own code passed for the caller, many locks got one name. */
	if (named_stacks_skip(&renaming->stacks, named))
		taker = waiter ? waiter->taker : NULL;
	else
		taker = takers_main(&renaming->takers, lock_of(entry), NULL) ?: named;
	if (named->function && taker && taker->function)
		label.place = *taker;
	return label;
}

/* A stack that --max-stack has cut may lack the very frame that its row is named after. */
static bool can_improve(const struct renaming *renaming, const struct subject *subject,
			const struct entry *entry, enum key key, bool caller_moved)
{
	const struct named_stack *stack = key == KEY_HOLDER ? subject->holder : subject->waiter;
	const struct label *label = &entry->labels[key];

	if (key_is_lock(key))
		return subject->lock.place.function;
	/* By cause, a holder's stacks are not those that it is named from. */
	if (key == KEY_HOLDER && renaming->source->meta.causes)
		return false;
	if (!key_is_code(key) || !stack || !stack->visible->nr ||
	    (stack->user_part_lost &&
	     (key == KEY_UCALLER || (key == KEY_HOLDER && renaming->reader.user_holders))))
		return false;
	return name_is_address(label->name) || caller_moved ||
	       (key == KEY_CALLER && renaming->reader.lines && label->dso);
}

/* Whether a rule has taken the saved caller for part of the lock. Both may be NULL. */
static bool has_moved(const struct entry_stack *part, const struct named_stack *stack)
{
	return part && stack && stack->visible->nr < part->stack->nr;
}

/* Where -Y made the waits locks, they stay so. */
static void judge_again(struct renaming *renaming, struct piece *piece,
			const struct named_stack *waiter)
{
	struct verdict_on_wait found =
		verdict_by_rules(waiter, type_of(&piece->like, waiter->visible), SLEPT_FOR_LOCK);
	bool is_forced = piece->like.types & renaming->forced_types;

	piece->like.via = stack_via(waiter->visible);
	if (!waiter->rule)
		return;
	piece->like.kind = found.kind;
	piece->like.unsure = !is_forced && found.verdict == SLEPT_UNSURE;
	piece->is_idle = !is_forced && found.verdict == SLEPT_IDLE;
	if (found.note)
		meta_add_text(&renaming->profile->meta.notes, found.note);
}

/* Either stack may be NULL. */
static void add_piece(struct renaming *renaming, struct pieces *pieces, const struct entry *entry,
		      const struct entry_stack *part, const struct entry_stack *held)
{
	const struct keys *keys = &renaming->source->keys;
	struct named_stacks *stacks = &renaming->stacks;
	const struct named_stack *shown =
		part ? saved_stack(stacks, part->stack, type_of(entry, part->stack)) : NULL;
	const struct named_stack *holder =
		held ? saved_stack(stacks, held->stack, type_of(entry, held->stack)) : NULL;
	bool of_holder = renaming->source->meta.stacks_of;
	struct subject subject = { .waiter = of_holder ? NULL : shown,
				   .holder = of_holder ? shown : holder };
	struct piece piece = { *entry, shown ? shown->visible : NULL,
			       holder ? holder->visible : NULL,
			       held ? &held->figures :
			       part ? &part->figures :
				      &entry->figures,
			       false };

	if (subject.waiter)
		judge_again(renaming, &piece, subject.waiter);
	if (has_lock_place(entry) && stacks->dsos)
		subject.lock = lock_again(renaming, entry, subject.waiter);
	for (enum key key = 0; key < NR_KEYS; key++) {
		if (!keys_have(keys, key))
			continue;
		if (can_improve(renaming, &subject, entry, key,
				has_moved(key == KEY_HOLDER && !of_holder ? held : part,
					  key == KEY_HOLDER ? subject.holder : subject.waiter)))
			reader_label(&renaming->reader, stacks->pool, &subject, key, &piece.like);
		else
			piece.like.labels[key].name = must_strdup(entry->labels[key].name);
	}
	vec_push(pieces, piece);
}

static struct pieces pieces_of(struct renaming *renaming, const struct entry *entry)
{
	struct pieces pieces = { 0 };

	if (!entry->stacks.nr)
		add_piece(renaming, &pieces, entry, NULL, NULL);
	vec_for_each(part, &entry->stacks) {
		if (!(*part)->holders.nr)
			add_piece(renaming, &pieces, entry, *part, NULL);
		vec_for_each(held, &(*part)->holders)
			add_piece(renaming, &pieces, entry, *part, *held);
	}
	return pieces;
}

static bool is_one_row(const struct keys *keys, const struct pieces *pieces)
{
	vec_for_each(piece, pieces) {
		const struct piece *first = pieces->items;

		if (piece->is_idle != first->is_idle || piece->like.unsure != first->like.unsure ||
		    (keys_split_types(keys) && text_compare(piece->like.kind, first->like.kind)))
			return false;
		for (enum key key = 0; key < NR_KEYS; key++)
			if (label_compare(&piece->like.labels[key], &first->like.labels[key]))
				return false;
	}
	return true;
}

static void add_to_row(struct renaming *renaming, const struct entry *entry,
		       const struct piece *piece, bool is_whole, bool is_first)
{
	struct profile *profile = renaming->profile;
	struct entry *row = profile_row_like(profile, &piece->like);
	struct type_part *part = is_whole ? NULL : entry_part_for(row, entry->types, false);

	if (part)
		figures_add(&part->figures, piece->figures);
	if (is_whole && is_first)
		profile_add_runs_and_parts(profile, row, renaming->source, entry);
	profile_add_held(profile, row, piece->stack, piece->holder, piece->figures);
}

/* A row's runs and its parts by type are not kept stack by stack, so they cannot be divided. */
static void rename_entry(struct renaming *renaming, const struct entry *entry)
{
	struct pieces pieces = pieces_of(renaming, entry);
	bool is_whole = is_one_row(&renaming->source->keys, &pieces);

	renaming->has_split |= !is_whole;
	vec_for_each(piece, &pieces) {
		if (piece->is_idle)
			meta_add_idle(&renaming->profile->meta, entry->types, piece->figures);
		else
			add_to_row(renaming, entry, piece, is_whole, piece == pieces.items);
		array_for_each(label, piece->like.labels)
			free(label->name);
	}
	vec_free(&pieces);
}

static uint64_t total_wait(const struct profile *profile)
{
	struct figures totals = profile_totals(profile);
	uint64_t total = totals.total;

	figures_free(&totals);
	return total;
}

static void rename_all(struct renaming *renaming, const struct profile *source, bool with_runs)
{
	struct profile *profile = profile_new_like(source, &source->keys);

	renaming->profile = profile;
	renaming->stacks.pool = &profile->pool;
	if (with_runs)
		vec_for_each(run, &source->runs)
			vec_push(&profile->runs, *run);
	profile_for_each_row(entry, source)
		count_takers(renaming, *entry);
	profile_for_each_row(entry, source)
		rename_entry(renaming, *entry);
	profile_add_longest(profile, source, &(struct filters){ 0 });
	/* It has the waits of `entries`, and new rules may have moved some out of those or in. */
	if (total_wait(profile) == total_wait(source))
		series_copy(&profile->over_time, &source->over_time);
	takers_free(&renaming->takers);
	named_stacks_free(&renaming->stacks);
}

/* Whether the recording named holders by their own code, as --user-stacks makes it. */
static bool has_user_holders(const struct profile *profile)
{
	const struct stack *stack;

	set_for_each(stack, &profile->pool.stacks)
		if (stack->nr && stack->frames[0]->kernel && !stack->frames[stack->nr - 1]->kernel)
			return true;
	return keys_have(&profile->keys, KEY_UCALLER);
}

/* Adds what the recording was told to skip, and returns the types that it was told to keep. */
static uint32_t recorded_options(const struct meta_filters *used, struct strings *skip_frames)
{
	uint32_t types = 0;

	for (size_t nr = 1; nr; nr = used->recorded_with.nr, used = used->recorded_with.items) {
		vec_for_each(glob, &used->skip_frames)
			strings_add(skip_frames, *glob);
		types |= types_of_names(&used->types);
	}
	return types;
}

struct profile *saved_name_again(const struct profile *source, const char *name,
				 struct request *request)
{
	AUTO_STRINGS skip_frames = { 0 };
	struct renaming renaming = {
		source,
		.reader = { .keys = &source->keys,
			    .rules = &request->rules,
			    .user_holders = has_user_holders(source),
			    .lines = request->lines },
		.stacks = { .reader = &renaming.reader,
			    .dsos = request->search ? dsos_new() : NULL },
		.forced_types = request->filters.types |
				recorded_options(&source->meta.filters, &skip_frames),
	};

	rules_add_frames(&request->rules, RULE_SKIP, &skip_frames);
	if (request->search)
		dsos_set_search(renaming.stacks.dsos, request->search);
	rename_all(&renaming, source, true);
	if (renaming.has_split && source->runs.nr) {
		log_loss(
			"the new names or rules divide rows of %s, which does not keep stacks run by run, so only the sum of its %zu run%s is left: to keep them apart, name each run before merging",
			name, source->runs.nr, plural(source->runs.nr));
		profile_free(renaming.profile);
		rename_all(&renaming, source, false);
	}
	dsos_free(renaming.stacks.dsos);
	rules_warn_of_unmatched(&request->rules);
	return renaming.profile;
}
