#include "tests/unit/blaming.h"

struct sinks sinks;

void blaming_start(void)
{
	sinks_open(
		&sinks, 100000,
		&(struct sink_settings){ TYPES_HELD, { true, true, false }, .joins_locks = true });
}

void blaming_free(void)
{
	sinks_close(&sinks);
}

static struct stacks stacks_at(uint64_t code, bool is_user)
{
	struct store *store = &sinks.tally->store;

	if (!code)
		return (struct stacks){ 0 };
	if (is_user)
		return (struct stacks){ .user_stack = store_user_stack(
						store, &(struct user_frame){ .offset = code }, 1,
						false) };
	return (struct stacks){ .kernel_stack = store_stack(store, &code, 1, false) };
}

static uint64_t code_of(struct stacks stacks)
{
	if (stacks.user_stack)
		return stacks.user_stack->frames[0].offset;
	return stacks.kernel_stack ? stacks.kernel_stack->frames[0] : NO_CODE;
}

void tell_wait(struct story story)
{
	enum lock_type type = story.type ?: LOCK_MUTEX;
	bool is_user = TYPE_BIT(type) & TYPES_USER;
	struct stacks stacks = stacks_at(story.at, is_user);
	struct wait wait = { .key = { .kernel_stack = stacks.kernel_stack,
				      .user_stack = stacks.user_stack,
				      .type = (uint16_t)type },
			     .lock = story.lock ?: LOCK,
			     .start = story.start * NS_PER_MS,
			     .ns = (story.end - story.start) * NS_PER_MS,
			     .waiter = story.thread,
			     .owner = story.owner,
			     .end = story.how };

	if (is_user)
		wait.key.user_lock = store_lock(
			&sinks.tally->store, &(struct raw_lock){ wait.lock, .address = wait.lock });
	if (story.woken)
		sinks_add_release(&sinks, &(struct release){ story.woken * NS_PER_MS, wait.lock, 0,
							     stacks_at(story.by_code, is_user),
							     &wait, story.by, is_user, true });
	wait.whole = longest_wants(&sinks.tally->longest, &wait) ? &wait.key : NULL;
	sinks_add_wait(&sinks, &wait);
}

void released(uint64_t lock, uint64_t time, uint64_t code)
{
	sinks_add_release(&sinks, &(struct release){ time * NS_PER_MS, lock, 0,
						     stacks_at(code, false), .is_sure = true });
}

void seen(uint64_t lock, uint64_t time, uint32_t owner, uint64_t code)
{
	journal_add_sighting(
		&sinks.holders->journal, lock,
		(struct sighting){ time * NS_PER_MS, stacks_at(code, false), owner, SEEN_ASLEEP });
}

void became(uint32_t thread, uint64_t time, enum state_event event, enum thread_state state,
	    uint32_t switches, uint64_t code)
{
	journal_add_state(&sinks.holders->journal,
			  &(struct state_record){ .time = time * NS_PER_MS,
						  .thread = thread,
						  .switches = switches,
						  .event = (uint8_t)event,
						  .state = (uint8_t)state,
						  .scope = SCOPE_INSIDE },
			  stacks_at(code, true));
}

static const struct raw_blame *outermost(const struct raw_blame *blame)
{
	static const struct raw_blame nothing;

	while (blame && blame->outer)
		blame = blame->outer;
	return blame ?: &nothing;
}

struct figures charged(uint64_t holder, enum cause cause)
{
	struct figures sum = { 0 };

	holders_settle(sinks.holders, UINT64_MAX);
	vec_for_each(entry, &sinks.tally->in_order) {
		const struct raw_blame *blame = (*entry)->key.blame;

		if ((holder == ANY_CODE || holder == (blame ? code_of(blame->holder) : NO_CODE)) &&
		    (cause == ANY_CAUSE || cause == outermost(blame)->cause))
			figures_add(&sum, &(*entry)->figures);
	}
	vec_free(&sum.histogram);
	return sum;
}

uint64_t charged_at(uint64_t place)
{
	uint64_t ns = 0;

	holders_settle(sinks.holders, UINT64_MAX);
	vec_for_each(entry, &sinks.tally->in_order)
		if (code_of(outermost((*entry)->key.blame)->place) == place)
			ns += (*entry)->figures.total;
	return ns / NS_PER_MS;
}
