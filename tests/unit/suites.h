/* Each file of tests adds its own to the test case that main.c makes for it. */
#ifndef TESTS_UNIT_SUITES_H
#define TESTS_UNIT_SUITES_H

#include <check.h>

void add_text_tests(TCase *tests);
void add_parse_tests(TCase *tests);
void add_set_tests(TCase *tests);
void add_output_tests(TCase *tests);
void add_figures_tests(TCase *tests);
void add_names_tests(TCase *tests);
void add_profile_tests(TCase *tests);
void add_profile_file_tests(TCase *tests);
void add_diff_tests(TCase *tests);
void add_metrics_tests(TCase *tests);
void add_top_tests(TCase *tests);
void add_runs_tests(TCase *tests);
void add_ksyms_tests(TCase *tests);
void add_vmlinux_tests(TCase *tests);
void add_dso_files_tests(TCase *tests);
void add_dso_symbols_tests(TCase *tests);
void add_dso_dwarf_tests(TCase *tests);
void add_kernel_stack_tests(TCase *tests);
void add_lock_names_tests(TCase *tests);
void add_address_space_tests(TCase *tests);
void add_unwind_tests(TCase *tests);
void add_derived_frames_tests(TCase *tests);
void add_futex_kind_tests(TCase *tests);
void add_user_stack_tests(TCase *tests);
void add_tally_tests(TCase *tests);
void add_reader_tests(TCase *tests);
void add_shortcut_tests(TCase *tests);
void add_holders_tests(TCase *tests);
void add_causes_tests(TCase *tests);
void add_sleeper_tests(TCase *tests);
void add_rules_tests(TCase *tests);
void add_probe_tests(TCase *tests);
void add_twins_tests(TCase *tests);
void add_delays_tests(TCase *tests);
void add_pairing_tests(TCase *tests);
void add_cuts_tests(TCase *tests);
void add_over_time_tests(TCase *tests);
void add_sleeps_tests(TCase *tests);
void add_properties_tests(TCase *tests);
void add_meta_tests(TCase *tests);

#endif
