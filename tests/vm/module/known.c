// SPDX-License-Identifier: GPL-2.0
/*
 * Known waits that no system call can make, for the guests alone: several of them hold a spinlock
 * for a long time. A command is written to /proc/known, and runs in the writer:
 *
 *   hold LOCK MS         take the lock, and keep it for MS after a waiter has arrived
 *   sleep LOCK MS        the same, but sleep until then
 *   nest LOCK MS         the same, and make the waiter wait for the lock's inner spinlock too
 *   interrupt LOCK MS    the same, and make an interrupt on CPU 1 wait for known_irq_lock too
 *   doze LOCK MS         take the lock, and sleep with it for MS after a waiter has arrived
 *   read LOCK MS         the same, but sleep as if for I/O
 *   io MS                sleep in that way with no lock
 *   keep LOCK            take the lock, and sleep with it until a signal comes
 *   wait LOCK            wait for the holder to be ready, then take the lock in known_take_LOCK()
 *   cross 0|1            take the rwsem or the mutex and, once the other is taken too, wait for it;
 *                        a signal ends the wait of 0
 *   stacks N             wait i % 3 + 1 times at the end of the ith of N different call chains
 *   places               wait 1 to 6 times for semaphores in six kinds of memory
 *   storm N              wait N times for a held rwsem_r, while a timer interrupt on this CPU
 *                        waits as well; the writer must handle SIGUSR1
 *
 * Reading the file gives the number of waits that the timer has made.
 */
#include <linux/buffer_head.h>
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/pagemap.h>
#include <linux/percpu-rwsem.h>
#include <linux/proc_fs.h>
#include <linux/rtmutex.h>
#include <linux/semaphore.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/version.h>
#include <trace/events/lock.h>

#define CHAIN_BITS   12
#define TIMER_PERIOD (200 * NSEC_PER_USEC)
#define SETTLE_MS    100

static DEFINE_RAW_SPINLOCK(known_spinlock);
static DEFINE_RAW_SPINLOCK(known_irq_lock);
static DEFINE_RWLOCK(known_rwlock);
static DEFINE_MUTEX(known_mutex);
static DEFINE_RT_MUTEX(known_rtmutex);
static DECLARE_RWSEM(known_rwsem);
DEFINE_STATIC_PERCPU_RWSEM(known_percpu);
static struct semaphore known_semaphore, known_empty, known_timer_empty;

static struct folio *known_folio, *known_unread;
static unsigned long known_bits;

static struct task_struct *waiter;
static bool held, interrupted;
static atomic_t timer_waits;

/* A spinlock's first waiter fires no tracepoint. With the pending bit set, none is first. */
static void hold_visibly(arch_spinlock_t *lock)
{
	arch_spin_lock(lock);
	atomic_or(_Q_PENDING_VAL, &lock->val);
}

static void release_visibly(arch_spinlock_t *lock)
{
	atomic_andnot(_Q_PENDING_VAL, &lock->val);
#if LINUX_VERSION_CODE >= KERNEL_VERSION(7, 2, 0)
	/* Linux 7.2 has the tracepoint, and only later releases fire it for a spinlock. */
	trace_contended_release(lock);
#endif
	arch_spin_unlock(lock);
}

#define LOCK(name, hold, release, take, give)                  \
	static void hold_##name(void)                          \
	{                                                      \
		hold;                                          \
	}                                                      \
	static void release_##name(void)                       \
	{                                                      \
		release;                                       \
	}                                                      \
	static noinline __noclone void known_take_##name(void) \
	{                                                      \
		take;                                          \
		give;                                          \
	}

LOCK(spinlock, hold_visibly(&known_spinlock.raw_lock), release_visibly(&known_spinlock.raw_lock),
     raw_spin_lock(&known_spinlock), raw_spin_unlock(&known_spinlock))
LOCK(rwlock_r, write_lock(&known_rwlock), write_unlock(&known_rwlock), read_lock(&known_rwlock),
     read_unlock(&known_rwlock))
LOCK(rwlock_w, read_lock(&known_rwlock), read_unlock(&known_rwlock), write_lock(&known_rwlock),
     write_unlock(&known_rwlock))
LOCK(mutex, mutex_lock(&known_mutex), mutex_unlock(&known_mutex), mutex_lock(&known_mutex),
     mutex_unlock(&known_mutex))
LOCK(rtmutex, rt_mutex_lock(&known_rtmutex), rt_mutex_unlock(&known_rtmutex),
     rt_mutex_lock(&known_rtmutex), rt_mutex_unlock(&known_rtmutex))
LOCK(rwsem_r, down_write(&known_rwsem), up_write(&known_rwsem), down_read(&known_rwsem),
     up_read(&known_rwsem))
LOCK(percpu_r, percpu_down_write(&known_percpu), percpu_up_write(&known_percpu),
     percpu_down_read(&known_percpu), percpu_up_read(&known_percpu))
LOCK(percpu_w, percpu_down_write(&known_percpu), percpu_up_write(&known_percpu),
     percpu_down_write(&known_percpu), percpu_up_write(&known_percpu))
LOCK(semaphore, down(&known_semaphore), up(&known_semaphore), down(&known_semaphore),
     up(&known_semaphore))
LOCK(percpu_after_r, percpu_down_read(&known_percpu), percpu_up_read(&known_percpu),
     percpu_down_write(&known_percpu), percpu_up_write(&known_percpu))
LOCK(folio, folio_lock(known_folio), folio_unlock(known_folio), folio_lock(known_folio),
     folio_unlock(known_folio))
LOCK(unread, folio_lock(known_unread), folio_unlock(known_unread), folio_lock(known_unread),
     folio_unlock(known_unread))
LOCK(bit, set_bit(5, &known_bits), clear_and_wake_up_bit(5, &known_bits),
     wait_on_bit_lock(&known_bits, 5, TASK_UNINTERRUPTIBLE), clear_and_wake_up_bit(5, &known_bits))
LOCK(nothing, , , , )

/* Since Linux 6.6, a kernel has buffers only if one of its file systems needs them. */
#if defined(CONFIG_BUFFER_HEAD) || LINUX_VERSION_CODE < KERNEL_VERSION(6, 6, 0)
#define HAS_BUFFERS
static struct buffer_head known_buffer = { .b_state = BIT(BH_Uptodate), .b_size = 4096 };

static void end_buffer_io(struct work_struct *unused)
{
	unlock_buffer(&known_buffer);
}

/* I/O ends outside any system call. */
static void end_io_in_worker(void)
{
	static DECLARE_WORK(work, end_buffer_io);

	schedule_work(&work);
	flush_work(&work);
}

LOCK(buffer, lock_buffer(&known_buffer), unlock_buffer(&known_buffer), lock_buffer(&known_buffer),
     unlock_buffer(&known_buffer))
LOCK(buffer_io, lock_buffer(&known_buffer), end_io_in_worker(), lock_buffer(&known_buffer),
     unlock_buffer(&known_buffer))
#endif

#ifdef CONFIG_PREEMPT_RT
#define MUTEX_INNER  (&known_mutex.rtmutex.wait_lock.raw_lock)
#define RWLOCK_INNER (&known_rwlock.rwbase.rtmutex.wait_lock.raw_lock)
#else
#define MUTEX_INNER  (&known_mutex.wait_lock.raw_lock)
#define RWLOCK_INNER (&known_rwlock.raw_lock.wait_lock)
#endif

#define ROW(name, inner)                                                     \
	{                                                                    \
#name, hold_##name, release_##name, known_take_##name, inner \
	}

static const struct lock {
	const char *name;
	void (*hold)(void);
	void (*release)(void);
	void (*take)(void);
	arch_spinlock_t *inner;
} locks[] = {
	ROW(spinlock, NULL),
	ROW(rwlock_r, NULL),
	ROW(rwlock_w, RWLOCK_INNER),
	ROW(mutex, MUTEX_INNER),
	ROW(rtmutex, &known_rtmutex.rtmutex.wait_lock.raw_lock),
	ROW(rwsem_r, NULL),
	ROW(percpu_r, NULL),
	ROW(percpu_w, NULL),
	ROW(semaphore, &known_semaphore.lock.raw_lock),
	ROW(percpu_after_r, NULL),
	ROW(folio, NULL),
	ROW(unread, NULL),
#ifdef HAS_BUFFERS
	ROW(buffer, NULL),
	ROW(buffer_io, NULL),
#endif
	ROW(bit, NULL),
	ROW(nothing, NULL),
};

/* Reading the clock is slow in an emulator, and a sample of this is to find the module's own code.
 */
static void spin_ms(unsigned int ms)
{
	for (u64 until = ktime_get_ns() + ms * NSEC_PER_MSEC; ktime_get_ns() < until;) {
		for (int i = 0; i < 20000; i++)
			barrier();
		cpu_relax();
	}
}

static noinline void known_take_in_interrupt(void *unused)
{
	WRITE_ONCE(interrupted, true);
	raw_spin_lock(&known_irq_lock);
	raw_spin_unlock(&known_irq_lock);
	WRITE_ONCE(interrupted, false);
}

static void interrupt_waiter(unsigned int ms)
{
	hold_visibly(&known_irq_lock.raw_lock);
	smp_call_function_single(1, known_take_in_interrupt, NULL, false);
	while (!READ_ONCE(interrupted))
		cpu_relax();
	spin_ms(SETTLE_MS + ms);
	release_visibly(&known_irq_lock.raw_lock);
	while (READ_ONCE(interrupted))
		cpu_relax();
}

static void hold(const char *verb, const struct lock *lock, unsigned int ms)
{
	bool nest = !strcmp(verb, "nest");
	/* A qrwlock's waiter queues first. The others take the inner lock after each wake-up. */
	bool inner_first = nest && lock->inner == RWLOCK_INNER && !IS_ENABLED(CONFIG_PREEMPT_RT);

	lock->hold();
	if (inner_first)
		hold_visibly(lock->inner);
	WRITE_ONCE(held, true);
	while (!READ_ONCE(waiter)) {
		if (!strcmp(verb, "sleep"))
			msleep(1);
		cpu_relax();
	}
	if (nest && !inner_first) {
		/* Sleeping makes a waiter that spins on the owner give up and sleep too. */
		while (task_is_running(waiter) && lock->inner != RWLOCK_INNER)
			msleep(1);
		spin_ms(SETTLE_MS);
		hold_visibly(lock->inner);
		wake_up_process(waiter);
	}
	spin_ms(SETTLE_MS);
	if (nest)
		release_visibly(lock->inner);
	if (!strcmp(verb, "interrupt"))
		interrupt_waiter(ms);
	spin_ms(ms);
	WRITE_ONCE(held, false);
	WRITE_ONCE(waiter, NULL);
	lock->release();
}

static void wait_for_io(unsigned int ms)
{
	set_current_state(TASK_UNINTERRUPTIBLE);
	io_schedule_timeout(msecs_to_jiffies(ms));
}

static noinline void rest(const struct lock *lock, unsigned int ms, bool as_for_io)
{
	lock->hold();
	WRITE_ONCE(held, true);
	while (!READ_ONCE(waiter))
		msleep(1);
	if (as_for_io)
		wait_for_io(ms);
	else
		msleep(ms);
	WRITE_ONCE(held, false);
	WRITE_ONCE(waiter, NULL);
	lock->release();
}

static noinline void keep(const struct lock *lock)
{
	lock->hold();
	WRITE_ONCE(held, true);
	while (!msleep_interruptible(60 * MSEC_PER_SEC))
		continue;
	WRITE_ONCE(held, false);
	WRITE_ONCE(waiter, NULL);
	lock->release();
}

static void wait(const struct lock *lock)
{
	while (!READ_ONCE(held))
		msleep(1);
	WRITE_ONCE(waiter, current);
	lock->take();
}

/* Not for PREEMPT_RT, where both are rtmutexes, and the kernel notices the cycle itself. */
static void cross(bool mutex_first)
{
	static atomic_t holding;

	if (mutex_first)
		mutex_lock(&known_mutex);
	else
		down_write(&known_rwsem);
	for (atomic_inc(&holding); atomic_read(&holding) % 2;)
		msleep(1);
	if (mutex_first)
		down_write(&known_rwsem);
	if (mutex_first || !mutex_lock_interruptible(&known_mutex))
		mutex_unlock(&known_mutex);
	up_write(&known_rwsem);
}

/* With no time to wait, this fires both tracepoints at once, and never sleeps. */
static noinline void known_time_out(struct semaphore *semaphore)
{
	WARN_ON(!down_timeout(semaphore, 0));
}

static void known_zero(unsigned int chain, int bits);
static void known_one(unsigned int chain, int bits);

static __always_inline void descend(unsigned int chain, int bits)
{
	if (!bits)
		known_time_out(&known_empty);
	else if (chain & 1)
		known_one(chain >> 1, bits - 1);
	else
		known_zero(chain >> 1, bits - 1);
}

/* The barriers differ, so that the compiler neither merges the two nor jumps to the callee. */
static noinline __noclone void known_zero(unsigned int chain, int bits)
{
	descend(chain, bits);
	asm volatile("nop");
}

static noinline __noclone void known_one(unsigned int chain, int bits)
{
	descend(chain, bits);
	asm volatile("nop; nop");
}

static void make_stacks(unsigned int count)
{
	for (unsigned int pass = 0; pass < 3; pass++) {
		for (unsigned int chain = 0; chain < count; chain++) {
			if (chain % 3 >= pass)
				descend(chain, CHAIN_BITS);
			cond_resched();
		}
	}
}

struct box {
	char before[0x40];
	struct semaphore semaphore;
};

#define BOX_BYTES 3000 /* no cache of the kernel's is merged with one of this size */

static struct box known_box;
static struct kmem_cache *lasting_caches[3];

static void wait_in_box(struct box *box, int times)
{
	if (WARN_ON(!box))
		return;
	sema_init(&box->semaphore, 0);
	while (times--)
		known_time_out(&box->semaphore);
	if (box != &known_box)
		kfree(box);
	msleep(2);
}

/* A cache that has a constructor is never merged. */
static void construct(void *box)
{
}

static void wait_in_places(void)
{
	struct kmem_cache *brief;

	if (lasting_caches[0])
		return;
	known_time_out(&known_empty);
	wait_in_box(&known_box, 2);
	lasting_caches[0] = kmem_cache_create("known_first", BOX_BYTES, 0, 0, NULL);
	lasting_caches[1] = kmem_cache_create("known_second", BOX_BYTES, 0, 0, NULL);
	wait_in_box(kmem_cache_alloc(lasting_caches[1], GFP_KERNEL), 3);
	/* The later cache is likely to get this one's address, and its object this one's page. */
	brief = kmem_cache_create("known_brief", BOX_BYTES, 0, 0, construct);
	wait_in_box(kmem_cache_alloc(brief, GFP_KERNEL), 4);
	kmem_cache_destroy(brief);
	lasting_caches[2] = kmem_cache_create("known_later", BOX_BYTES, 0, 0, construct);
	wait_in_box(kmem_cache_alloc(lasting_caches[2], GFP_KERNEL), 5);
	wait_in_box(kmalloc(BOX_BYTES, GFP_KERNEL), 6);
}

static enum hrtimer_restart known_timer(struct hrtimer *timer)
{
	known_time_out(&known_timer_empty);
	atomic_inc(&timer_waits);
	hrtimer_forward_now(timer, TIMER_PERIOD);
	return HRTIMER_RESTART;
}

static void storm(unsigned int count)
{
	static struct hrtimer timer;

	while (!READ_ONCE(held))
		msleep(1);
	atomic_set(&timer_waits, 0);
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
	hrtimer_setup(&timer, known_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
#else
	hrtimer_init(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	timer.function = known_timer;
#endif
	hrtimer_start(&timer, TIMER_PERIOD, HRTIMER_MODE_REL_PINNED_HARD);
	/* Each attempt aborts. Unlike a semaphore's, its tracepoints fire with interrupts on. */
	send_sig(SIGUSR1, current, 0);
	while (count--) {
		WARN_ON(!down_read_interruptible(&known_rwsem));
		cond_resched();
	}
	hrtimer_cancel(&timer);
	WRITE_ONCE(waiter, current);
}

static ssize_t known_write(struct file *file, const char __user *text, size_t size, loff_t *offset)
{
	char line[64] = "", verb[16], name[16];
	unsigned int number = 0;

	if (size >= sizeof(line) || copy_from_user(line, text, size))
		return -EINVAL;
	if (sscanf(line, "stacks %u", &number) == 1) {
		make_stacks(number);
		return size;
	}
	if (sscanf(line, "cross %u", &number) == 1) {
		cross(number);
		return size;
	}
	if (sscanf(line, "io %u", &number) == 1) {
		wait_for_io(number);
		return size;
	}
	if (!strcmp(line, "places")) {
		wait_in_places();
		return size;
	}
	if (sscanf(line, "storm %u", &number) == 1) {
		storm(number);
		return size;
	}
	if (sscanf(line, "%15s %15s %u", verb, name, &number) < 2)
		return -EINVAL;
	for (const struct lock *lock = locks; lock < locks + ARRAY_SIZE(locks); lock++) {
		if (strcmp(name, lock->name))
			continue;
		if (!strcmp(verb, "wait"))
			wait(lock);
		else if (!strcmp(verb, "keep"))
			keep(lock);
		else if (!strcmp(verb, "doze") || !strcmp(verb, "read"))
			rest(lock, number, *verb == 'r');
		else
			hold(verb, lock, number);
		return size;
	}
	return -EINVAL;
}

static int known_show(struct seq_file *file, void *unused)
{
	seq_printf(file, "%d\n", atomic_read(&timer_waits));
	return 0;
}

static int known_open(struct inode *inode, struct file *file)
{
	return single_open(file, known_show, NULL);
}

static const struct proc_ops known_operations = {
	.proc_open = known_open,
	.proc_read = seq_read,
	.proc_write = known_write,
	.proc_release = single_release,
};

static int __init known_init(void)
{
	known_folio = folio_alloc(GFP_KERNEL | __GFP_NOFAIL, 0);
	known_unread = folio_alloc(GFP_KERNEL | __GFP_NOFAIL, 0);
	folio_mark_uptodate(known_folio);
	sema_init(&known_semaphore, 1);
	sema_init(&known_empty, 0);
	sema_init(&known_timer_empty, 0);
	return proc_create("known", 0600, NULL, &known_operations) ? 0 : -ENOMEM;
}

static void __exit known_exit(void)
{
	remove_proc_entry("known", NULL);
	folio_put(known_folio);
	folio_put(known_unread);
	for (int i = 0; i < ARRAY_SIZE(lasting_caches); i++)
		kmem_cache_destroy(lasting_caches[i]);
}

module_init(known_init);
module_exit(known_exit);
MODULE_DESCRIPTION("Known lock waits for lockstat's tests");
MODULE_LICENSE("GPL");
