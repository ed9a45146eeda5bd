#include "tests/unit/waiter.h"

#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/base/clock.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/runtime/user_stack.h"
#include "util/symbol/proc_maps.h"

#define PATIENCE_NS (60 * NS_PER_S)

#define NR_SLOTS 34

/*
 * For each architecture: where user_regs_struct has each of DWARF's registers, generated code with
 * and without a frame pointer, and three functions that have no unwind table. "returning" can be
 * followed to its return, "bare" cannot, and "misleading" returns to a word that follows no call.
 */
/* clang-format off */
#ifdef __aarch64__
#define SLOT_OF(number) (number)
#define HARDENING " -mbranch-protection=standard"
const size_t waiter_generated_bytes = 12;
static const char machine_code[] = SOURCE(
	const char with_frame[] = "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x00\x00\x3f\xd6";
	const char without_frame[] = "\xfd\x7b\xbf\xa9\x1d\x00\x80\xd2\x00\x00\x3f\xd6";
	__asm__(".pushsection .text; .balign 4; .type returning, %function; returning: stp x19, x30, [sp, -16]!;"
		"sub sp, sp, 32; bl block; add sp, sp, 32; ldp x19, x30, [sp], 16; ret;"
		".size returning, . - returning; nop; .type misleading, %function; misleading: adr x0, misleading;"
		"stp x0, x0, [sp, -16]!; bl block; ldr x30, [sp], 16; ret; .size misleading, . - misleading;"
		".type bare, %function; bare: stp x29, x30, [sp, -16]!; mov x29, sp; bl block; udf 0;"
		".size bare, . - bare; .type trap, %function; trap: .cfi_startproc; udf 0; .cfi_endproc;"
		".size trap, . - trap; .popsection");
);
#else
#define SLOT_OF(number) (uint8_t[]){ 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16 }[number]
#define HARDENING ""
const size_t waiter_generated_bytes = 6;
static const char machine_code[] = SOURCE(
	const char with_frame[] = "\x55\x48\x89\xe5\xff\xd7";
	const char without_frame[] = "\x55\x48\x31\xed\xff\xd7";
	__asm__(".pushsection .text; .type returning, @function; returning: push %rbx; sub $32, %rsp;"
		"call block; add $32, %rsp; pop %rbx; ret; .size returning, . - returning;"
		".fill 8, 1, 0x90; .type misleading, @function; misleading: lea misleading(%rip), %rax;"
		"push %rax; push %rax; push %rax; call block; pop %rax; ret;"
		".size misleading, . - misleading; .type bare, @function; bare: push %rbp; mov %rsp, %rbp;"
		"call block; ud2; .size bare, . - bare; .type trap, @function; trap: .cfi_startproc; ud2;"
		".cfi_endproc; .size trap, . - trap; .popsection");
);
#endif
/* clang-format on */

/* clang-format off */
static const char locks[] = SOURCE(
	pthread_mutex_t mutex, pi_mutex, robust_mutex, cond_mutex;
	pthread_mutex_t data_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	pthread_rwlock_t read_held, write_held;
	pthread_rwlock_t fair = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
	pthread_cond_t cond;
	pthread_barrier_t barrier;
	pthread_once_t once;
	sem_t sem;
	mtx_t mtx, free_mtx;
	cnd_t cnd;
	int word;
	pthread_t holder, writer;
	struct timespec never = { 4000000000 };
	const char *how;
	volatile int ready, sink;

	int is(const char *name) { return !strcmp(how, name); }
	void stay(void) { for (ready = 1;;) pause(); }
	void *write_fair(void *unused) { pthread_rwlock_wrlock(&fair); return 0; }

	void *hold(void *unused)
	{
		pthread_mutex_lock(&mutex);
		pthread_mutex_lock(&data_mutex);
		pthread_mutex_lock(&pi_mutex);
		pthread_mutex_lock(&robust_mutex);
		pthread_rwlock_rdlock(&read_held);
		pthread_rwlock_wrlock(&write_held);
		pthread_rwlock_rdlock(&fair);
		pthread_create(&writer, 0, write_fair, 0);
		while (!pthread_rwlock_tryrdlock(&fair))
			pthread_rwlock_unlock(&fair), usleep(100);
		mtx_lock(&mtx);
		flockfile(stdout);
		if (is("retake")) {
			ready = 1;
			while (pthread_mutex_trylock(&cond_mutex))
				usleep(100);
			pthread_cond_signal(&cond);
		}
		pthread_once(&once, stay);
		return 0;
	}

	void start_holder(void)
	{
		pthread_mutexattr_t pi = { 0 }, robust = { 0 };

		pthread_mutexattr_setprotocol(&pi, PTHREAD_PRIO_INHERIT);
		pthread_mutex_init(&pi_mutex, &pi);
		pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
		pthread_mutex_init(&robust_mutex, &robust);
		pthread_barrier_init(&barrier, 0, 2);
		sem_init(&sem, 0, 0);
		pthread_mutex_lock(&cond_mutex);
		mtx_lock(&free_mtx);
		pthread_create(&holder, 0, hold, 0);
		while (!ready)
			usleep(100);
	}
);

static const char waits[] = SOURCE(
	__attribute__((noipa)) void block(void)
	{
		if (is("data")) pthread_mutex_lock(&data_mutex);
		if (is("timedlock")) pthread_mutex_timedlock(&mutex, &never);
		if (is("clocklock")) pthread_mutex_clocklock(&mutex, CLOCK_REALTIME, &never);
		if (is("pi")) pthread_mutex_lock(&pi_mutex);
		if (is("robust")) pthread_mutex_lock(&robust_mutex);
		if (is("mtx")) mtx_lock(&mtx);
		if (is("timedmtx")) mtx_timedlock(&mtx, &never);
		if (is("read")) pthread_rwlock_rdlock(&write_held);
		if (is("timedread")) pthread_rwlock_timedrdlock(&write_held, &never);
		if (is("fairread")) pthread_rwlock_rdlock(&fair);
		if (is("write")) pthread_rwlock_wrlock(&write_held);
		if (is("clockwrite")) pthread_rwlock_clockwrlock(&read_held, CLOCK_REALTIME, &never);
		if (is("cond") || is("retake")) pthread_cond_wait(&cond, &cond_mutex);
		if (is("timedcond")) pthread_cond_timedwait(&cond, &cond_mutex, &never);
		if (is("cnd")) cnd_wait(&cnd, &free_mtx);
		if (is("sem")) sem_wait(&sem);
		if (is("timedsem")) sem_timedwait(&sem, &never);
		if (is("clocksem")) sem_clockwait(&sem, CLOCK_REALTIME, &never);
		if (is("barrier")) pthread_barrier_wait(&barrier);
		if (is("join")) pthread_join(holder, 0);
		if (is("timedjoin")) pthread_timedjoin_np(holder, 0, &never);
		if (is("clockjoin")) pthread_clockjoin_np(holder, 0, CLOCK_REALTIME, &never);
		if (is("thrdjoin")) thrd_join(holder, 0);
		if (is("stdio")) puts(how);
		if (is("once")) pthread_once(&once, stay);
		if (is("raw")) syscall(SYS_futex, &word, 0, 0, 0);
		sink = pthread_mutex_lock(&mutex);
	}

	int compare(const void *a, const void *b) { block(); return sink; }
	void handler(int number) { block(); sink++; }
	void trap(void), bare(void), returning(void), misleading(void);

	__attribute__((noipa)) void realigned(int size)
	{
		volatile char aligned[64] __attribute__((aligned(64))), varying[size];

		aligned[0] = varying[0] = 1;
		block();
		sink = aligned[0] + varying[0];
	}

	void generated(int keeps_frame)
	{
		char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		memcpy(code, keeps_frame ? with_frame : without_frame, sizeof(with_frame));
		__builtin___clear_cache(code, code + sizeof(with_frame));
		((void (*)(void (*)(void)))code)(block);
		sink++;
	}

	int main(int argc, char **argv)
	{
		static char other_stack[65536];
		struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };
		int items[2] = { 0 };

		how = argv[1];
		start_holder();
		sigaction(SIGILL, &action, 0);
		if (is("altstack")) sigaltstack(&(stack_t){ other_stack, 0, sizeof(other_stack) }, 0);
		if (is("signal") || is("altstack")) trap();
		if (is("qsort")) qsort(items, 2, sizeof(int), compare);
		if (is("realigned")) realigned(argc);
		if (is("jit") || is("framelessjit")) generated(is("jit"));
		if (is("bare")) bare();
		if (is("returning")) returning();
		if (is("misleading")) misleading();
		block();
		return sink;
	}
);
/* clang-format on */

static void run_shell(const char *command)
{
	ck_assert_msg(system(command) == 0, "failed: %s", command);
}

void waiter_compile(const char *compiler, const char *source)
{
	static const char *const headers[] = { "pthread.h",    "semaphore.h", "signal.h",
					       "stdio.h",      "stdlib.h",    "string.h",
					       "sys/mman.h",   "threads.h",   "unistd.h",
					       "sys/syscall.h" };
	AUTO_FREE char *command = must_format("%s -D_GNU_SOURCE -fomit-frame-pointer" HARDENING
					      " -pthread -o waiter waiter.c",
					      compiler);
	FILE *file = fopen("waiter.c", "w");

	ck_assert_ptr_nonnull(file);
	array_for_each(header, headers)
		ck_assert_int_gt(fprintf(file, "#include <%s>\n", *header), 0);
	ck_assert_int_gt(fprintf(file, "%s\n", source), 0);
	ck_assert_int_eq(fclose(file), 0);
	run_shell(command);
}

void waiter_build(enum waiter_build build)
{
	static const char *const compilers[NR_WAITER_BUILDS] = {
		[WAITER_STOCK] = "gcc -O2 -fno-inline",
		[WAITER_BARE_LIBC] = "gcc -O2 -fno-inline -Wl,-rpath,'$ORIGIN'",
		[WAITER_STATIC] = "gcc -O2 -fno-inline -static",
	};
	AUTO_FREE char *source = must_format("%s %s %s", machine_code, locks, waits);

	if (build == WAITER_BARE_LIBC)
		run_shell("objcopy -R .note.gnu.build-id -R .gnu_debuglink "
			  "\"$(gcc -print-file-name=libc.so.6)\" libc.so.6 2> /dev/null");
	waiter_compile(compilers[build], source);
}

/* The file reads "NUMBER 0xADDRESS 0xCOMMAND 0xVALUE ..." while the thread sleeps in a system call.
 */
static bool is_asleep_in(struct waiter *waiter, uint32_t command)
{
	AUTO_FREE char *path = must_format("/proc/%d/syscall", waiter->pid);
	AUTO_FREE char *line = file_read_line(path);
	struct futex_call *call = &waiter->call;
	char *rest;

	ck_assert_ptr_nonnull(line);
	if (strtol(line, &rest, 10) != SYS_futex)
		return false;
	call->address = strtoull(rest, &rest, 16);
	call->command = (uint32_t)strtoull(rest, &rest, 16) & (uint32_t)FUTEX_CMD_MASK;
	call->value = (uint32_t)strtoull(rest, NULL, 16);
	return call->command == command;
}

static void capture(struct waiter *waiter)
{
	AUTO_FREE char *path = must_format("/proc/%d/mem", waiter->pid);
	uint64_t slots[NR_SLOTS], *registers = waiter->registers;
	struct iovec into = { slots, sizeof(slots) };
	int status, memory = open(path, O_RDONLY);
	ssize_t size;

	ck_assert_int_ge(memory, 0);
	ck_assert_int_eq(ptrace(PTRACE_SEIZE, waiter->pid, NULL, NULL), 0);
	ck_assert_int_eq(ptrace(PTRACE_INTERRUPT, waiter->pid, NULL, NULL), 0);
	ck_assert_int_eq(waitpid(waiter->pid, &status, 0), waiter->pid);
	ck_assert_int_eq(ptrace(PTRACE_GETREGSET, waiter->pid, (void *)NT_PRSTATUS, &into), 0);
	for (size_t i = 0; i < arch_native()->nr_registers; i++)
		registers[i] = slots[SLOT_OF(i)];
	size = pread(memory, waiter->stack, sizeof(waiter->stack),
		     (off_t)registers[arch_native()->sp]);
	ck_assert_int_gt(size, 0);
	close(memory);
	waiter->copy =
		(struct stack_copy){ arch_native(), registers, waiter->stack, (size_t)size, true };
}

struct waiter *waiter_start(const char *how, uint32_t command)
{
	struct waiter *waiter = must_alloc(1, sizeof(*waiter));
	uint64_t deadline = clock_now() + PATIENCE_NS;
	AUTO_FREE char *argument = must_strdup(how);
	char program[] = "./waiter", *arguments[] = { program, argument, NULL };
	int status;

	ck_assert_int_eq(posix_spawn(&waiter->pid, program, NULL, NULL, arguments, environ), 0);
	while (!is_asleep_in(waiter, command)) {
		ck_assert_msg(clock_now() < deadline && !waitpid(waiter->pid, &status, WNOHANG),
			      "'%s' did not block", how);
		clock_sleep(NS_PER_MS);
	}
	capture(waiter);
	waiter->dsos = dsos_new();
	waiter->space = address_space_new(waiter->dsos, waiter->pid);
	ck_assert(address_space_read_proc(waiter->space, 0));
	waiter_unwind(waiter);
	return waiter;
}

void waiter_unwind(struct waiter *waiter)
{
	waiter->nr = unwind(&waiter->unwinder, waiter->space, &waiter->copy, waiter->frames,
			    WAITER_FRAMES, &waiter->truncated, NULL);
}

char *waiter_callers(const struct waiter *waiter)
{
	struct frame named[MAX_SOURCE_LINES];
	char *list = NULL;

	for (size_t i = 0; i < waiter->nr; i++) {
		ck_assert_uint_eq(user_frame_name(&waiter->frames[i], false, named), 1);
		if (!user_frame_is_c_library(named))
			text_append(&list, " ", named->function ?: "?");
	}
	return list ?: must_strdup("");
}

void waiter_free(struct waiter *waiter)
{
	ck_assert_int_eq(kill(waiter->pid, SIGKILL), 0);
	ck_assert_int_eq(waitpid(waiter->pid, NULL, 0), waiter->pid);
	unwinder_free(&waiter->unwinder);
	address_space_free(waiter->space);
	dsos_free(waiter->dsos);
	free(waiter);
}
