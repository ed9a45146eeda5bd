#include "util/live/delays.h"

#include <inttypes.h>
#include <string.h>

#include "util/base/text.h"

static enum status add_lock(struct delays *delays, const struct wanted_delay *wanted, uint64_t lock)
{
	for (size_t i = 0; i < MAX_DELAYS; i++) {
		struct delay *delay = &delays->table.delays[i];

		if (delay->lock == lock)
			return fail_usage("-J names the lock '%s' twice: give it one delay",
					  wanted->lock);
		if (!delay->lock) {
			*delay = (struct delay){ .lock = lock, .ns = wanted->ns };
			return STATUS_OK;
		}
	}
	return fail_usage("too many locks for -J: it takes up to %d", MAX_DELAYS);
}

static enum status add_locks(struct delays *delays, const struct wanted_delay *wanted,
			     const struct ksyms *ksyms)
{
	struct numbers locks = { 0 };
	enum status status = STATUS_OK;

	if (strcmp(filter_lock_name(wanted->lock), filter_lock_name("mmap_lock")) == 0)
		return add_lock(delays, wanted, OWN_MMAP_LOCK);
	if (!request_resolve_lock(wanted->lock, ksyms, &locks) || (int64_t)locks.items[0] >= 0)
		status = fail_usage(
			"-J finds no kernel lock '%s': give mmap_lock, a global lock that has a symbol, or an address from a report by -l",
			wanted->lock);
	vec_for_each(lock, &locks)
		status = status ?: add_lock(delays, wanted, *lock);
	vec_free(&locks);
	return status;
}

enum status delays_find(struct delays *delays, const struct request *request,
			const struct ksyms *ksyms)
{
	enum status status = STATUS_OK;

	vec_for_each(wanted, &request->delays)
		status = status ?: add_locks(delays, wanted, ksyms);
	return status;
}

enum status delays_start(struct delays *delays, const struct request *request,
			 const struct probe *tracer)
{
	enum status status = request->delays.nr ?
				     delayer_start(&delays->delayer, tracer, &delays->table) :
				     STATUS_OK;

	if (status)
		return status;
	vec_for_each(wanted, &request->delays)
		log_loss(
			"-J slows the workload on purpose: a task that has waited for %s keeps it %s longer",
			wanted->lock, text_of_time(wanted->ns).text);
	return STATUS_OK;
}

void delays_describe(struct delays *delays, const struct request *request, struct meta *meta)
{
	vec_for_each(wanted, &request->delays) {
		AUTO_FREE char *lock = text_escaped(wanted->lock);
		AUTO_FREE char *asked = must_format("%" PRIu64 "ns@%s", wanted->ns, lock);
		AUTO_FREE char *note = must_format(
			"The workload was slowed on purpose: a task that had waited for %s kept it %s longer.",
			lock, text_of_time(wanted->ns).text);

		meta_add_text(&meta->delays.asked, asked);
		meta_add_text(&meta->notes, note);
		meta->delays.given = true;
	}
	for (size_t i = 0; i < MAX_DELAYS && delays->table.delays[i].lock; i++) {
		struct delay *told = &delays->table.delays[i];
		uint64_t made = SHARED_LOAD(delays->delayer.table->delays[i].made);
		uint64_t skipped = SHARED_LOAD(delays->delayer.table->delays[i].skipped);

		meta->delays.made += made - told->made;
		meta->delays.skipped += skipped - told->skipped;
		told->made = made;
		told->skipped = skipped;
	}
}
