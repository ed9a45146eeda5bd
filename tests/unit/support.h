/* What the unit tests share: a scratch directory, seeded numbers, and a small made-up kernel. */
#ifndef TESTS_UNIT_SUPPORT_H
#define TESTS_UNIT_SUPPORT_H

#include "tests/unit/suites.h"
#include "util/runtime/rules.h"
#include "util/profile/profile.h"
#include "util/symbol/kallsyms.h"

/* Fixtures: every test starts in an empty directory of its own. */
void scratch_create(void);
void scratch_enter(void);
void scratch_remove(void);

/* Between these two calls stderr is kept. It must have been one line with the fragment in it. */
void stderr_capture(void);
void assert_logged(const char *fragment);
#define assert_fails(call, expected, fragment)        \
	do {                                          \
		enum status returned;                 \
		stderr_capture();                     \
		returned = (call);                    \
		assert_logged(fragment);              \
		ck_assert_int_eq(returned, expected); \
	} while (0)

/* Frees the text. */
#define assert_made_text(made, expected)               \
	do {                                           \
		AUTO_FREE char *made_text = (made);    \
		ck_assert_str_eq(made_text, expected); \
	} while (0)

/* They last as long as the test does. */
const struct rules *builtin_rules_for_tests(void);

/* The same sequence on every machine. */
uint64_t random_next(uint64_t *state);
struct keys keys_of(const char *list);
void figures_add_wait(struct figures *figures, uint64_t ns, enum wait_end end);
void assert_same_figures(const struct figures *a, const struct figures *b);
/* The same without the figures that say something of holders. */
void assert_same_waits(const struct figures *a, const struct figures *b);

/*
 * A profile of 300 random waits, for the caller to free. A seed gives the same waits whatever the
 * keys, and `only` leaves out those of other types or without that function on their stack.
 */
struct selection {
	uint32_t types;
	const char *function;
};

struct profile *random_profile(uint64_t seed, const char *list, struct selection only);
/* Sorts the profile, and returns its JSON for the caller to free. */
char *profile_json(struct profile *profile);

/* A finished table from the text of a kallsyms file, for the caller to free. */
struct ksyms *ksyms_of(const char *kallsyms);

/* Return addresses in, and variables of, the kernel that small_kernel() describes. */
#define IN_BPF_PROGRAM	   0xffffffffc0001020
#define IN_DISPATCHER	   0xffffffff81100010
#define IN_BPF_TRACE	   0xffffffff81100110
#define IN_TRACE_ITERATOR  0xffffffff81100210
#define IN_PIPE_IOCTL	   0xffffffff81400032
#define IN_PIPE_LOCK	   0xffffffff81400110
#define IN_PIPE_WRITE	   0xffffffff81400220
#define IN_SYSCALL	   0xffffffff81400340
#define IN_WAKE_UP	   0xffffffff81400390
#define IN_STRAY_SLOW_PATH 0xffffffff81400410
#define IN_MUTEX_SLOW_PATH 0xffffffff82000050
#define IN_MUTEX_LOCK	   0xffffffff82000110
#define IN_SPIN_LOCK	   0xffffffff82001010
#define IN_EXT4		   0xffffffffc0100010
#define IN_XFS		   0xffffffffc0200010
#define IN_NOTHING	   0xffffffffd0000010
#define AT_TASKLIST_LOCK   0xffffffff83000040

struct ksyms *small_kernel(void);

/* Reads the text as a file of symbols, and frees it. */
struct kallsyms_summary kallsyms_parse(struct ksyms *ksyms, char *text, bool modules_only);

#endif
