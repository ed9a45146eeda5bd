#include "tests/unit/fake/run.h"

#include "tests/replace.h"
#include "util/base/text.h"
#include "util/live/configure.h"
#include "util/profile/fields.h"
#include "util/reader/read.h"

struct fake_run run;
static struct profile *latest;

REPLACE(int, probe_run, struct probe *probe UNUSED, const char *name, uint64_t first,
	uint64_t second)
{
	return fake_query(name, first, second);
}

REPLACE(int, probe_iterate, struct probe *probe UNUSED, const char *name)
{
	return fake_iterate(name);
}

REPLACE(enum status, probe_misses, const struct probe *probe UNUSED, uint64_t *begins,
	uint64_t *ends)
{
	*begins = 0;
	*ends = run.missed_ends;
	return STATUS_OK;
}

void run_start(const char *keys, struct request request, uint32_t slots)
{
	struct probe_config *config = &run.probe.config;
	struct probe_table tables[NR_TABLES];

	run.request = request;
	run.request.keys = keys_of(keys);
	run.request.max_entries = request.max_entries ?: 256;
	run.request.max_stack = DEFAULT_MAX_STACK;
	ck_assert_int_eq(configure_tables(&run.request, FAKE_CPUS, config), STATUS_OK);
	config->lock_instances = true;
	config->slot_mask = slots ? slots - 1 : MIN(config->slot_mask, 255);
	fake_boot(config, IN_DISPATCHER, IN_MUTEX_SLOW_PATH);
	probe_list_tables(&run.probe, tables);
	array_for_each(table, tables) {
		void *memory = must(fake_map(table->name, table->elements, table->element_size));

		if (table->mapped)
			memcpy(table->mapped, &memory, sizeof(memory));
	}
	probe_number_caches(&run.probe);
	run.ksyms = small_kernel();
	run.collector = collector_new(&run.request, &run.probe, run.ksyms, NULL);
	ck_assert_int_eq(collector_start(run.collector, RUN_START), STATUS_OK);
}

static const struct profile *cut(uint64_t time, enum wait_end end)
{
	struct reader reader = reader_for(&run.request, run.ksyms, NULL);
	const struct tally *tally;

	ck_assert_int_eq(collector_cut(run.collector, time, end, &tally), STATUS_OK);
	profile_free(latest);
	latest = reader_read(&reader, tally);
	collector_describe(run.collector, &latest->meta);
	profile_sort(latest, &(struct fields){ 0 });
	return latest;
}

const struct profile *run_cut(uint64_t time)
{
	cut(time, WAIT_ONGOING);
	collector_next_interval(run.collector, time);
	return latest;
}

const struct profile *run_finish(uint64_t time)
{
	run.probe.control->enabled = false;
	return cut(time, WAIT_UNFINISHED);
}

void run_again(uint64_t time)
{
	collector_forget(run.collector);
	ck_assert_int_eq(collector_start(run.collector, time), STATUS_OK);
}

void run_free(void)
{
	profile_free(latest);
	latest = NULL;
	collector_free(run.collector);
	ksyms_free(run.ksyms);
	request_free(&run.request);
	fake_halt();
	run = (struct fake_run){ 0 };
}

const struct entry *only_row(const struct profile *profile)
{
	ck_assert_uint_eq(profile->entries.nr, 1);
	return profile->entries.items[0];
}

const struct entry *row_by(const struct profile *profile, enum key key, const char *start)
{
	vec_for_each(entry, &profile->entries)
		if (text_starts_with(entry_name_by(*entry, key), start))
			return *entry;
	ck_abort_msg("no row is named '%s'", start);
	return NULL;
}
