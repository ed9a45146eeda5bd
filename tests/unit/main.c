/* Runs the unit tests, each in a process of its own. CK_RUN_CASE=NAME runs one file's. */
#include "tests/unit/support.h"

/* Only there to turn a hang into a failure. */
#define TIMEOUT_SECONDS 300

static const struct {
	const char *name;
	void (*add)(TCase *tests);
} files[] = {
	{ "text", add_text_tests },
	{ "parse", add_parse_tests },
	{ "set", add_set_tests },
	{ "output", add_output_tests },
	{ "figures", add_figures_tests },
	{ "names", add_names_tests },
	{ "profile", add_profile_tests },
	{ "profile_file", add_profile_file_tests },
	{ "diff", add_diff_tests },
	{ "metrics", add_metrics_tests },
	{ "top", add_top_tests },
	{ "runs", add_runs_tests },
	{ "ksyms", add_ksyms_tests },
	{ "vmlinux", add_vmlinux_tests },
	{ "dso_files", add_dso_files_tests },
	{ "dso_symbols", add_dso_symbols_tests },
	{ "dso_dwarf", add_dso_dwarf_tests },
	{ "kernel_stack", add_kernel_stack_tests },
	{ "lock_names", add_lock_names_tests },
	{ "address_space", add_address_space_tests },
	{ "unwind", add_unwind_tests },
	{ "derived_frames", add_derived_frames_tests },
	{ "futex_kind", add_futex_kind_tests },
	{ "user_stack", add_user_stack_tests },
	{ "rules", add_rules_tests },
	{ "tally", add_tally_tests },
	{ "reader", add_reader_tests },
	{ "shortcut", add_shortcut_tests },
	{ "holders", add_holders_tests },
	{ "causes", add_causes_tests },
	{ "sleeper", add_sleeper_tests },
	{ "probe", add_probe_tests },
	{ "twins", add_twins_tests },
	{ "delays", add_delays_tests },
	{ "meta", add_meta_tests },
	{ "properties", add_properties_tests },
	{ "cuts", add_cuts_tests },
	{ "over_time", add_over_time_tests },
	{ "sleeps", add_sleeps_tests },
	{ "pairing", add_pairing_tests },
};

int main(void)
{
	Suite *suite = suite_create("lockstat");
	SRunner *runner = srunner_create(suite);
	int failed;

	array_for_each(file, files) {
		TCase *tests = tcase_create(file->name);

		tcase_set_timeout(tests, TIMEOUT_SECONDS);
		tcase_add_unchecked_fixture(tests, scratch_create, scratch_remove);
		tcase_add_checked_fixture(tests, scratch_enter, NULL);
		file->add(tests);
		suite_add_tcase(suite, tests);
	}
	srunner_run_all(runner, CK_ENV);
	failed = srunner_ntests_failed(runner);
	srunner_free(runner);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
