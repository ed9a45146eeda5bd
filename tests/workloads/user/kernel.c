/*
 * Scenes with the kernel's locks that have no tracepoint, and with sleeps that are not for a lock.
 * Most holders touch a userfaultfd page with their lock held, and so keep it until they are let go.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/loop.h>
#include <linux/userfaultfd.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/user/machine.h"
#include "tests/workloads/user/scene.h"

#define PAGE	   ((size_t)getpagesize())
#define COPY_BYTES ((size_t)256 << 20)

static int faults, held_fd, other_fd, disk, gate[2];
static char *trap, *source, block[LARGEST_PAGE];
static pthread_t holder, flusher;
static _Atomic pid_t flusher_id;

static char *map(size_t size)
{
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(memory != MAP_FAILED);
	return memory;
}

static void set_trap(size_t size)
{
	struct uffdio_register range = { { (uintptr_t)(trap = map(size)), size },
					 UFFDIO_REGISTER_MODE_MISSING,
					 0 };

	faults = (int)syscall(SYS_userfaultfd, 0);
	MUST(faults >= 0 &&
	     ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }) == 0);
	MUST(ioctl(faults, UFFDIO_REGISTER, &range) == 0);
}

static void *write_from_trap(void *unused)
{
	MUST(write(held_fd, trap, PAGE) == (ssize_t)PAGE);
	return unused;
}

/* Returns once a write to held_fd is stuck, with whatever lock it takes. */
static void start_stuck_write(void)
{
	struct uffd_msg fault;

	set_trap(PAGE);
	MUST(pthread_create(&holder, NULL, write_from_trap, NULL) == 0);
	MUST(read(faults, &fault, sizeof(fault)) == sizeof(fault));
}

static void finish_write(void *unused __attribute__((unused)))
{
	MUST(close(faults) == 0 && pthread_join(holder, NULL) == 0);
	until_wait_returns(NULL);
	MUST(close(held_fd) == 0);
}

static void hold_socket(void *unused __attribute__((unused)))
{
	struct sockaddr_in ends[2] = { { .sin_family = AF_INET,
					 .sin_addr.s_addr = htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(*ends);

	held_fd = socket(AF_INET, SOCK_STREAM, 0);
	MUST(!bind(listener, (void *)ends, size) && !listen(listener, 1) &&
	     !getsockname(listener, (void *)ends, &size));
	MUST(!connect(held_fd, (void *)ends, size) &&
	     (other_fd = accept(listener, (void *)&ends[1], &size)) >= 0);
	MUST(close(listener) == 0);
	dprintf(STDOUT_FILENO, "{\"event\": \"socket\", \"from\": %d, \"to\": %d}\n",
		ntohs(ends[1].sin_port), ntohs(ends[0].sin_port));
	start_stuck_write();
}

static FRAME int wait_socket(void *unused __attribute__((unused)))
{
	return send(held_fd, "", 1, 0) == 1 ? 0 : errno;
}

/* A loop device stands still while its file is being written to. It goes when it is closed. */
static void stall_disk(void *unused __attribute__((unused)))
{
	int control = open("/dev/loop-control", O_RDWR);
	struct loop_config loop = { .info.lo_flags = LO_FLAGS_AUTOCLEAR };
	char path[32];

	held_fd = memfd_create("disk", 0);
	loop.fd = (uint32_t)held_fd;
	MUST(control >= 0 && held_fd >= 0 && ftruncate(held_fd, 16 * (off_t)PAGE) == 0);
	do {
		snprintf(path, sizeof(path), "/dev/loop%d", ioctl(control, LOOP_CTL_GET_FREE));
		disk = open(path, O_RDWR);
		MUST(disk >= 0);
	} while (ioctl(disk, LOOP_CONFIGURE, &loop) && errno == EBUSY && !close(disk));
	MUST(close(control) == 0 && pwrite(disk, block, PAGE, 0) == (ssize_t)PAGE);
	start_stuck_write();
	MUST(sync_file_range(disk, 0, 0, SYNC_FILE_RANGE_WRITE) == 0);
}

static FRAME int wait_disk(void *unused __attribute__((unused)))
{
	return sync_file_range(disk, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE) ? errno : 0;
}

static void *flush_disk(void *unused)
{
	flusher_id = gettid();
	MUST(fdatasync(disk) == 0);
	return unused;
}

/* To write a folio out again, the flusher locks it and waits for the first write to end. */
static void hold_folio(void *unused)
{
	stall_disk(unused);
	flusher_id = 0;
	MUST(pwrite(disk, block, PAGE, 0) == (ssize_t)PAGE &&
	     pthread_create(&flusher, NULL, flush_disk, NULL) == 0);
	while (!flusher_id)
		usleep(1000);
	until_in_call(flusher_id, SYS_fdatasync);
}

static FRAME int wait_folio(void *unused __attribute__((unused)))
{
	return pwrite(disk, block, PAGE, 0) == (ssize_t)PAGE ? 0 : errno;
}

static void release_disk(void *unused)
{
	finish_write(unused);
	MUST((!flusher_id || pthread_join(flusher, NULL) == 0) && close(disk) == 0);
	flusher_id = 0;
}

static void *fill_trap(void *unused)
{
	struct uffdio_copy copy = { (uintptr_t)trap, (uintptr_t)source, COPY_BYTES, 0, 0 };

	MUST(ioctl(faults, UFFDIO_COPY, &copy) == 0);
	return unused;
}

/* The copy holds its destination's VMA for as long as it takes, whatever the time to hold is. */
static void hold_vma(void *unused __attribute__((unused)))
{
	source = map(COPY_BYTES);
	MUST(madvise(source, COPY_BYTES, MADV_POPULATE_READ) == 0);
	set_trap(COPY_BYTES);
	MUST(pthread_create(&holder, NULL, fill_trap, NULL) == 0);
	for (unsigned char present = 0; !(present & 1); usleep(100))
		MUST(mincore(trap, PAGE, &present) == 0);
}

static FRAME int wait_vma(void *unused __attribute__((unused)))
{
	return madvise(trap, COPY_BYTES, MADV_DONTDUMP) ? errno : 0;
}

static void release_vma(void *unused)
{
	until_wait_returns(unused);
	MUST(!pthread_join(holder, NULL) && !close(faults) && !munmap(trap, COPY_BYTES) &&
	     !munmap(source, COPY_BYTES));
}

/* The list of file locks is read under a percpu-rwsem's write side, which takes a grace period. */
static void open_lock_list(void *unused __attribute__((unused)))
{
	held_fd = open("/proc/locks", O_RDONLY);
	MUST(held_fd >= 0);
}

static FRAME int wait_percpu(void *unused __attribute__((unused)))
{
	return pread(held_fd, block, 1, 0) < 0 ? errno : 0;
}

static void close_lock_list(void *unused)
{
	until_wait_returns(unused);
	MUST(close(held_fd) == 0);
}

static void shut_gate(void *unused __attribute__((unused)))
{
	MUST(pipe(gate) == 0);
}

static int pass_gate(void *unused __attribute__((unused)))
{
	return readv(gate[0], &(struct iovec){ block, 1 }, 1) == 1 ? 0 : errno;
}

/* The parent of such a child waits for a completion until the child has gone. */
static FRAME int wait_child(void *unused)
{
	static char stack[1 << 18];

	return clone(pass_gate, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, unused) <
			       0 ?
		       errno :
		       0;
}

static void open_gate(void *unused)
{
	MUST(write(gate[1], "", 1) == 1);
	until_wait_returns(unused);
	MUST(!close(gate[0]) && !close(gate[1]) && (wait(NULL) > 0 || errno == ECHILD));
}

const struct scene kernel_scenes[] = {
	{ "socket", NULL, hold_socket, wait_socket, finish_write, NULL, SYS_sendto },
	{ "folio", NULL, hold_folio, wait_folio, release_disk, NULL, SYS_pwrite64 },
	{ "disk", NULL, stall_disk, wait_disk, release_disk, NULL, SYS_sync_file_range },
	{ "vma", NULL, hold_vma, wait_vma, release_vma, NULL, SYS_madvise },
	{ "percpu", NULL, open_lock_list, wait_percpu, close_lock_list, NULL, SYS_pread64 },
	{ "completion", NULL, shut_gate, wait_child, open_gate, NULL, SYS_clone },
	{ "pipe", NULL, shut_gate, pass_gate, open_gate, NULL, SYS_readv },
	{ 0 },
};
