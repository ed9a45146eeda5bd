#include "tests/unit/support.h"

#include <ftw.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/text.h"
#include "util/json/value.h"
#include "util/profile/cause.h"
#include "util/profile/fields.h"
#include "util/profile/file.h"
#include "util/profile/types.h"
#include "util/symbol/kallsyms.h"

#define RANDOM_WAITS 300

static char *scratch;
static int real_stderr;

void scratch_create(void)
{
	scratch = must_format("%s/lockstat-unit-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	ck_assert_ptr_nonnull(mkdtemp(scratch));
}

void scratch_enter(void)
{
	AUTO_FREE char *own = must_format("%s/XXXXXX", scratch);

	ck_assert_ptr_nonnull(mkdtemp(own));
	ck_assert_int_eq(chdir(own), 0);
}

static int remove_one(const char *path, const struct stat *file __attribute__((unused)),
		      int kind __attribute__((unused)), struct FTW *walk __attribute__((unused)))
{
	return remove(path);
}

void scratch_remove(void)
{
	ck_assert_int_eq(nftw(scratch, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
	free(scratch);
}

void stderr_capture(void)
{
	int memory = memfd_create("stderr", 0);

	real_stderr = dup(STDERR_FILENO);
	ck_assert_int_eq(dup2(memory, STDERR_FILENO), STDERR_FILENO);
	close(memory);
}

void assert_logged(const char *fragment)
{
	AUTO_FREE char *text = NULL;

	lseek(STDERR_FILENO, 0, SEEK_SET);
	text = file_read_rest(STDERR_FILENO, "", 0, SIZE_MAX, NULL);
	dup2(real_stderr, STDERR_FILENO);
	close(real_stderr);
	ck_assert_msg(text && strstr(text, fragment), "'%s' is not in '%s'", fragment, text ?: "");
	ck_assert_str_eq(strchrnul(text, '\n'), "\n");
}

uint64_t random_next(uint64_t *state)
{
	return hash_number(1, (*state)++);
}

struct keys keys_of(const char *list)
{
	struct keys keys = { 0 };

	ck_assert_int_eq(keys_parse(list, &keys), STATUS_OK);
	return keys;
}

void figures_add_wait(struct figures *figures, uint64_t ns, enum wait_end end)
{
	figures_add_part(figures, ns, ns, end);
}

void assert_same_figures(const struct figures *a, const struct figures *b)
{
	array_for_each(field, all_fields)
		ck_assert_uint_eq(field->value(a), field->value(b));
	assert_same_waits(a, b);
}

void assert_same_waits(const struct figures *a, const struct figures *b)
{
	array_for_each(field, all_fields)
		if (!field->needs)
			ck_assert_uint_eq(field->value(a), field->value(b));
	ck_assert_uint_eq(a->histogram.nr, b->histogram.nr);
	for (size_t i = 0; i < a->histogram.nr; i++) {
		ck_assert_uint_eq(a->histogram.items[i].index, b->histogram.items[i].index);
		ck_assert_uint_eq(a->histogram.items[i].count, b->histogram.items[i].count);
	}
}

static const struct stack *random_stack(struct stack_pool *pool, uint64_t *state)
{
	static const struct frame choices[] = {
		{ "pipe_write", NULL, 0x20, .kernel = true },
		{ "pipe_write", NULL, 0, .kernel = true },
		{ "sync", "[ext4]", 8, .kernel = true },
		{ "sync", "[xfs]", 8, .kernel = true },
		{ NULL, NULL, 0xffffffffd0000010, .kernel = true },
	};
	const struct frame *frames[2];

	array_for_each(frame, frames)
		*frame = pool_frame(pool, &choices[random_next(state) % ARRAY_SIZE(choices)]);
	return pool_stack(pool, frames, ARRAY_SIZE(frames), random_next(state) % 4 == 0,
			  MISSING_NONE);
}

static struct entry random_row(const struct keys *keys, const struct frame *caller, uint64_t *state)
{
	static const char *const comms[] = { "worker", "a\"b,\\x1b", "na\xc3\xafve", "" };
	static const enum lock_type types[] = { LOCK_MUTEX, LOCK_RWSEM_READ, LOCK_RWSEM_WRITE };
	uint64_t thread = random_next(state) % 6, process = thread / 2;
	uint64_t lock = 0xffff888000000000 + random_next(state) % 3 * 64;
	struct entry row = { .types = TYPE_BIT(types[random_next(state) % 3]), .addr = lock };
	char site[64], address[32];
	const char *names[NR_KEYS] = {
		[KEY_CALLER] = site,
		[KEY_UCALLER] = thread & 1 ? "serve" : NAME_KERNEL,
		[KEY_TASK] = comms[thread % ARRAY_SIZE(comms)],
		[KEY_ADDR] = lock & 64 ? "big_lock" : address,
		[KEY_PROCESS] = "server",
		[KEY_CGROUP] = process ? "/jobs" : "/",
		[KEY_TYPE] = types_name(row.types),
		[KEY_LOCK] = lock & 64 ? "big_lock" : NAME_UNNAMED,
		[KEY_OWNER] = thread & 2 ? NAME_READERS : NAME_UNKNOWN,
		[KEY_HOLDER] = thread & 4 ? "reload" : NAME_UNKNOWN,
		[KEY_CAUSE] = cause_name((enum cause)thread),
	};
	const uint64_t ids[NR_KEYS] = {
		[KEY_TASK] = ~thread, [KEY_ADDR] = lock, [KEY_PROCESS] = ~process
	};

	frame_format_name(site, sizeof(site), caller);
	snprintf(address, sizeof(address), "0x%" PRIx64, lock);
	row.tid = process && keys_have(keys, KEY_TASK) ? (int32_t)thread : NO_ID;
	row.pid = process && (keys_have(keys, KEY_TASK) || keys_have(keys, KEY_PROCESS)) ?
			  (int32_t)process :
			  NO_ID;
	row.addr = keys_have(keys, KEY_ADDR) ? lock : 0;
	for (size_t i = 0; i < keys->nr; i++) {
		enum key key = keys->items[i];

		row.labels[key] =
			(struct label){ must_strdup(names[key]),
					key == KEY_CALLER ? caller->dso : NULL, .id = ids[key] };
	}
	return row;
}

struct profile *random_profile(uint64_t seed, const char *list, struct selection only)
{
	struct keys keys = keys_of(list);
	struct profile *profile = profile_new(&keys);
	bool of_holders = keys_show_holder_stacks(&keys);
	uint64_t state = seed << 32;

	profile->meta.duration_ns = seed + 1;
	profile->meta.filters.given = true;
	for (enum loss loss = 0; loss < NR_LOSSES; loss++)
		profile->lost[loss] = random_next(&state) % 100;
	for (int i = 0; i < RANDOM_WAITS; i++) {
		const struct stack *stack = random_stack(&profile->pool, &state);
		const struct stack *holder = random_stack(&profile->pool, &state);
		struct entry row = random_row(&keys, stack->frames[0], &state);
		uint64_t bits = random_next(&state);
		struct figures wait = { 0 };

		figures_add_wait(&wait, bits >> (20 + bits % 44), (enum wait_end)(bits % 3));
		if ((!only.types || row.types & only.types) &&
		    (!only.function || stack_mentions(stack, only.function)))
			profile_add_held(
				profile, profile_row(profile, &row), of_holders ? holder : stack,
				keys_have(&keys, KEY_HOLDER) && !of_holders ? holder : NULL, &wait);
		else
			array_for_each(label, row.labels)
				free(label->name);
		figures_free(&wait);
	}
	return profile;
}

char *profile_json(struct profile *profile)
{
	char *text = NULL;
	size_t size;
	FILE *stream = must(open_memstream(&text, &size));

	profile_sort(profile, &(struct fields){ 0 });
	profile_write(stream, profile, SIZE_MAX, false);
	ck_assert_int_eq(fclose(stream), 0);
	return text;
}

struct kallsyms_summary kallsyms_parse(struct ksyms *ksyms, char *text, bool modules_only)
{
	int fd = memfd_create("kallsyms", MFD_CLOEXEC);
	AUTO_FREE char *path = must_format("/proc/self/fd/%d", fd);
	struct kallsyms_summary summary;

	ck_assert(file_write_all(fd, text, strlen(text)));
	ck_assert_int_eq(kallsyms_read(ksyms, path, modules_only, &summary), 0);
	close(fd);
	free(text);
	return summary;
}

struct ksyms *ksyms_of(const char *kallsyms)
{
	struct ksyms *ksyms = ksyms_new();

	ck_assert_uint_eq(kallsyms_parse(ksyms, must_strdup(kallsyms), false).bad_line, 0);
	ksyms_finish(ksyms);
	return ksyms;
}

struct ksyms *small_kernel(void)
{
	return ksyms_of("ffffffff81000000 T _stext\n"
			"ffffffff81100000 T bpf_trace_run2\n"
			"ffffffff81100100 t __bpf_trace_contention_begin\n"
			"ffffffff81100200 T __traceiter_contention_begin\n"
			"ffffffff81100300 t unrelated\n"
			"ffffffff81400000 t pipe_ioctl\n"
			"ffffffff81400100 T pipe_lock\n"
			"ffffffff81400200 t pipe_write\n"
			"ffffffff81400300 T do_syscall_64\n"
			"ffffffff81400380 t __wake_up_common_lock.isra.0\n"
			"ffffffff81400400 t rwsem_down_write_slowpath.isra.0\n"
			"ffffffff81400500 t last_before_locks\n"
			"ffffffff82000000 T __sched_text_start\n"
			"ffffffff82000000 t __mutex_lock.constprop.0\n"
			"ffffffff82000100 T mutex_lock\n"
			"ffffffff82000200 T __sched_text_end\n"
			"ffffffff82001000 T __lock_text_start\n"
			"ffffffff82001000 T _raw_spin_lock\n"
			"ffffffff82001100 T __lock_text_end\n"
			"ffffffff82001100 t first_after_locks\n"
			"ffffffff82001200 T _etext\n"
			"ffffffff83000040 D tasklist_lock\n"
			"ffffffffc0100000 t sync_file\t[ext4]\n"
			"ffffffffc0200000 t sync_file\t[xfs]\n"
			"ffffffffc0001000 t bpf_prog_0123456789abcdef_ls_lock_begin\t[bpf]\n");
}

const struct rules *builtin_rules_for_tests(void)
{
	static struct rules rules;

	if (!rules.list.nr)
		ck_assert_int_eq(
			rules_load(&rules, &(struct rule_sources){ 0 }, &(struct strings){ 0 }),
			STATUS_OK);
	return &rules;
}
