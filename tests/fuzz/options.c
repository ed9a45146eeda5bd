/*
 * What users type. An input is a byte that picks the tables, then arguments, one a line. They are
 * applied to a saved profile: nothing is traced or run, and no file is written.
 */
#include "tests/fuzz/support.h"

#include <string.h>

#include "tools/options/budget.h"
#include "tools/options/gate_options.h"
#include "tools/options/repeat.h"
#include "tools/options/report_options.h"
#include "tools/options/symbol_options.h"
#include "tools/options/trace_options.h"
#include "tools/options/trigger.h"
#include "util/base/file.h"
#include "util/base/parse.h"
#include "util/profile/combine/regroup.h"
#include "util/profile/file.h"
#include "util/profile/plain_name.h"
#include "util/runtime/judge.h"

static struct profile *saved_profile(void)
{
	static struct profile *profile;

	if (!profile) {
		size_t size;
		AUTO_FREE char *text =
			file_read("tests/data/profile-v1.json", PROFILE_MAX_BYTES, &size);

		expect(text && profile_parse("it", text, size, &profile) == STATUS_OK);
	}
	return profile;
}

static bool parse(struct option_group *groups, bool runs_command, char **argv)
{
	struct command_line line = { .subcommand = "",
				     .usage = "",
				     .summary = "",
				     .examples = "",
				     .groups = groups,
				     .runs_command = runs_command };

	return options_parse(&line, argv) == STATUS_OK && !line.help_shown;
}

static void report(struct request *request, struct reporting *reporting,
		   const struct budgets *budgets)
{
	const struct profile *saved = saved_profile();
	struct profile *profile = NULL;

	reporting->output_path = reporting->save_path = NULL;
	strings_free(&request->rule_sources.files);
	if (trace_options_check(request) || trace_options_check_types(request) ||
	    reporting_prepare(reporting) ||
	    profile_regroup(saved, "it", request->keys.nr ? &request->keys : &saved->keys,
			    &request->filters, &profile))
		return;
	request_describe(request, &profile->meta);
	budgets_judge(budgets, profile, reporting_deliver(reporting, profile));
	profile_free(profile);
}

static void as_contention(char **argv)
{
	struct request request = trace_options_defaults();
	struct reporting reporting = reporting_defaults();
	struct repeats repeats = { 0 };
	struct budgets budgets = { 0 };
	struct timeline_file timeline = { 0 };
	struct recorder_settings recorder = trigger_defaults();
	struct option_group groups[] = {
		{ NULL, lock_options, .target = &request },
		{ NULL, key_options, .target = &request },
		{ NULL, scope_options, .target = &request },
		{ NULL, filter_options, .target = &request },
		{ NULL, report_options, .target = &reporting },
		{ NULL, repeat_options, .target = &repeats },
		{ NULL, budget_options, .target = &budgets },
		{ NULL, timeline_options, .target = &timeline },
		{ NULL, trigger_options, .target = &recorder },
		{ NULL, symbol_options, .target = &request },
		{ NULL, probe_options, .target = &request },
		{ NULL, perf_options, .target = &request },
		{ 0 },
	};

	if (parse(groups, true, argv))
		report(&request, &reporting, &budgets);
	reporting_free(&reporting);
	vec_free(&budgets);
	request_free(&request);
}

static void as_diff(char **argv)
{
	struct diff_side *const sides[NR_SIDES] = { side_new(profile_copy(saved_profile()), "old"),
						    side_new(profile_copy(saved_profile()),
							     "new") };
	struct reporting reporting = reporting_defaults();
	struct gating gating = gating_defaults();
	struct option_group groups[] = {
		{ NULL, gate_options, .target = &gating },
		{ NULL, diff_report_options, .target = &gating },
		{ NULL, save_options, .target = &reporting },
		{ 0 },
	};
	bool parsed = parse(groups, false, argv);

	gating.output_path = NULL;
	if (parsed && gating_prepare(&gating) == STATUS_OK)
		gating_deliver(&gating, sides, &(struct keys){ 0 });
	side_free(sides[SIDE_OLD]);
	side_free(sides[SIDE_NEW]);
	output_free(gating.output);
}

static void as_text(const char *text)
{
	AUTO_FREE char *once = text_escaped(text), *twice = text_escaped(once);
	size_t room = strlen(text) / 2 + 1;
	AUTO_FREE char *cut = must_alloc(room, 1);
	uint64_t first, last;

	expect(strcmp(once, twice) == 0);
	json_decref(must(json_string(once)));
	text_escape(cut, room, text);
	expect(text_starts_with(once, cut));
	expect(!parse_range(text, &first, &last) || first <= last);
	if (parse_time(text, 1, &first))
		touch_text(text_of_time(first).text);
}

/* Each line is also a function's name, for the rules to match. */
static void as_rules(char *text)
{
	AUTO_FREE char *names = must_strdup(text);
	struct rules rules = { 0 };
	struct judge judge = { .rules = &rules };

	rules_parse(&rules, "it", text, strlen(text));
	for (char *left = names; left;) {
		AUTO_FREE char *name = text_escaped(strsep(&left, "\n"));

		judge_skips(&judge, &(struct frame){ .function = name, .dso = name }, LOCK_FUTEX);
		free(name_fitted(name, strlen(name) / 2));
	}
	judge_free(&judge);
	rules_free(&rules);
}

void fuzz_one(struct input input)
{
	uint8_t tables = take_byte(&input);
	AUTO_FREE char *text = take_text(&input);
	struct strings arguments = { 0 };
	AUTO_FREE char **argv = NULL;

	if (tables == 't') {
		as_text(text);
		return;
	}
	if (tables == 'r') {
		as_rules(text);
		return;
	}
	/* Each in its own memory, so that ASan sees a read past its end. Parsing reorders argv. */
	for (char *left = text; left;)
		strings_add(&arguments, strsep(&left, "\n"));
	vec_push(&arguments, NULL);
	argv = must_copy(arguments.items, arguments.nr * sizeof(*argv));
	if (tables == 'd')
		as_diff(argv);
	else
		as_contention(argv);
	strings_free(&arguments);
}

static void seed_each_option(const char *tables, const struct option *options)
{
	for (const struct option *option = options; option->name; option++) {
		AUTO_FREE char *line =
			must_format("%s--%s%s", tables, option->name, option->value ? "=1" : "");

		seed_add(line, strlen(line));
		seed_end();
	}
}

void fuzz_seeds(void)
{
	static const struct option *const tables[] = {
		lock_options,	key_options,	scope_options,	filter_options, report_options,
		repeat_options, budget_options, symbol_options, probe_options,	perf_options,
	};

	array_for_each(table, tables)
		seed_each_option("c", *table);
	seed_each_option("d", gate_options);
	seed_each_option("d", diff_report_options);
	seed_text("c-a\ncaller,addr\n-Ymutex,rwsem:R\n-F\nwait_p99,contended\n-kwait_max\n-vx,");
	seed_text("c-C0,2-5\n-p1,2\n-d\n1.5s\n--locks=kernel,user\n--format=csv\n--\ntrue");
	seed_text("c-Ltasklist_lock,0xffff888000001000\n-Spipe\n--skip-frame=pipe_*\n--hist");
	seed_text("c--fail-if\nwait_p99>5ms\n--fail-if=total.contended >= 3");
	seed_text(
		"d--fail-above\nwait_p99,wait_max=20.5%\n--ignore-below=1us\n--format=json\na\nb");
	seed_text("t\x1b[1m\xc3\xa9\xe2\x80\x8f\xf0\x9f\x94\x92\xed\xa0\x80");
	seed_text(
		"rnote n \"a b\"\nlock k a::* 'b c' file=x,y type=futex depth=first note=n # z\nskip f language=c");
	seed_text(
		"r<&a::B<fn() -> c> as d::E>::f::<T>+0x1\nvoid a.B.f(int)\nA<int>::operator<<.cold");
	seed_text("t1.25 ms");
	seed_text("t3-7");
}
