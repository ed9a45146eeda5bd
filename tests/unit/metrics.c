#include <malloc.h>
#include <string.h>

#include "tests/unit/support.h"
#include "util/profile/types.h"
#include "util/report/report.h"

static struct profile *new_interval(void)
{
	struct keys keys = keys_of("task");

	return profile_new(&keys);
}

static struct figures *row_of(struct profile *profile, const char *comm)
{
	struct entry like = { .labels[KEY_TASK].name = must_strdup(comm),
			      .types = TYPE_BIT(LOCK_MUTEX) };

	return &profile_row(profile, &like)->figures;
}

static void end_interval(void *metrics, struct profile *profile)
{
	format_prometheus.running->add(metrics, profile);
	profile_free(profile);
}

static char *text_of(const void *metrics)
{
	char *text;
	size_t size;
	FILE *stream = must(open_memstream(&text, &size));

	format_prometheus.running->print(stream, metrics);
	ck_assert_int_eq(fclose(stream), 0);
	return text;
}

static void assert_has(const void *metrics, const char *series)
{
	AUTO_FREE char *text = text_of(metrics);
	AUTO_FREE char *line = must_format("\nlockstat_%s\n", series);

	ck_assert_msg(strstr(text, line), "no %s", series);
}

START_TEST(a_series_keeps_its_place_and_its_counts)
{
	void *metrics = format_prometheus.running->start(1);
	struct profile *interval = new_interval();

	figures_add_wait(row_of(interval, "first"), 10, WAIT_ABORTED);
	interval->lost[LOST_SLOT] = 2;
	end_interval(metrics, interval);
	interval = new_interval();
	figures_add_wait(row_of(interval, "late"), 5000, WAIT_ACQUIRED);
	interval->lost[LOST_SLOT] = 3;
	end_interval(metrics, interval);
	end_interval(metrics, new_interval());

	assert_has(metrics, "wait_seconds_sum{task=\"first\"} 0.000000010");
	assert_has(metrics, "aborted_waits_total{task=\"first\"} 1");
	assert_has(metrics, "wait_seconds_sum{task=\"other\"} 0.000005000");
	assert_has(metrics, "over_limit_waits_total 1");
	assert_has(metrics, "lost_total{cause=\"slot\"} 5");
	format_prometheus.running->release(metrics);
}
END_TEST

START_TEST(a_stuck_wait_has_time_before_it_has_a_count)
{
	void *metrics = format_prometheus.running->start(SIZE_MAX);
	struct profile *interval;

	for (int i = 0; i < 2; i++) {
		interval = new_interval();
		*row_of(interval, "stuck") = (struct figures){ .unfinished = 1, .total = 1000 };
		end_interval(metrics, interval);
	}
	assert_has(metrics, "open_waits{task=\"stuck\"} 1");
	assert_has(metrics, "wait_seconds_count{task=\"stuck\"} 0");
	assert_has(metrics, "wait_seconds_sum{task=\"stuck\"} 0.000002000");

	interval = new_interval();
	figures_add_part(row_of(interval, "stuck"), 2500, 500, WAIT_ACQUIRED);
	end_interval(metrics, interval);
	assert_has(metrics, "open_waits{task=\"stuck\"} 0");
	assert_has(metrics, "wait_seconds_bucket{task=\"stuck\",le=\"0.000001023\"} 0");
	assert_has(metrics, "wait_seconds_bucket{task=\"stuck\",le=\"0.000008191\"} 1");
	assert_has(metrics, "wait_seconds_sum{task=\"stuck\"} 0.000002500");
	format_prometheus.running->release(metrics);
}
END_TEST

START_TEST(memory_is_flat_as_names_come_and_go)
{
	void *metrics = format_prometheus.running->start(10);
	size_t settled = 0;

	for (int i = 0; i < 5000; i++) {
		struct profile *interval = new_interval();
		AUTO_FREE char *comm = must_format("worker-%d", i);

		figures_add_wait(row_of(interval, comm), 1000, WAIT_ACQUIRED);
		end_interval(metrics, interval);
		if (i == 100)
			settled = mallinfo2().uordblks;
	}
	ck_assert_uint_le(mallinfo2().uordblks, settled + 4096);
	assert_has(metrics, "wait_seconds_count{task=\"other\"} 4990");
	format_prometheus.running->release(metrics);
}
END_TEST

void add_metrics_tests(TCase *tests)
{
	tcase_add_test(tests, a_series_keeps_its_place_and_its_counts);
	tcase_add_test(tests, a_stuck_wait_has_time_before_it_has_a_count);
	tcase_add_test(tests, memory_is_flat_as_names_come_and_go);
}
