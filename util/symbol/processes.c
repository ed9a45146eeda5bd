#include "util/symbol/processes.h"

#include <errno.h>
#include <signal.h>

#include "util/base/clock.h"
#include "util/base/set.h"
#include "util/base/vec.h"
#include "util/symbol/proc_maps.h"

#define MAX_CHANGES    256
#define CHECK_INTERVAL (400 * NS_PER_MS)

/* A range that has been mapped or, with no path, unmapped or covered. It owns the path. */
struct change {
	struct mapped_file file;
	uint64_t offset;
	bool covers;
};

struct tracked {
	struct process process; /* with no space, it is not known or has exited */
	int pid;
	bool seemed_gone;
	bool is_distrusted; /* it had a space until records were dropped */
	/*
	 * These wait for the end of the batch, or for a stack that needs them. Even a look at a
	 * file can make an `umount` fail, and one is most likely just after a short program has
	 * exited.
	 */
	VEC(struct change) changes;
};

struct processes {
	struct dsos *dsos;
	struct set by_id;
	VEC(struct tracked *) expected; /* not met yet, so known by PID alone */
	VEC(struct tracked *) changed;
	uint64_t serials;
	uint64_t next_check;
	bool batch_has_gaps;
};

struct processes *processes_new(struct search *search)
{
	struct processes *processes = must_alloc(1, sizeof(*processes));

	processes->dsos = dsos_new();
	dsos_set_search(processes->dsos, search);
	return processes;
}

static void drop_changes(struct tracked *tracked)
{
	vec_for_each(change, &tracked->changes)
		free((void *)change->file.path);
	vec_free(&tracked->changes);
}

static void set_space(struct tracked *tracked, struct address_space *space)
{
	drop_changes(tracked);
	address_space_free(tracked->process.space);
	tracked->process.space = space;
	tracked->seemed_gone = false;
	tracked->is_distrusted = false;
}

static bool is_followed(const struct tracked *tracked)
{
	return tracked->process.space || tracked->is_distrusted;
}

void processes_distrust(struct processes *processes)
{
	struct tracked *tracked;

	set_for_each(tracked, &processes->by_id) {
		bool was_followed = is_followed(tracked);

		set_space(tracked, NULL);
		tracked->is_distrusted = was_followed;
	}
	vec_for_each(expected, &processes->expected) {
		set_space(*expected, NULL);
		free(*expected);
	}
	vec_free(&processes->expected);
	vec_free(&processes->changed);
	processes->batch_has_gaps = true;
}

static bool keep_process(void *item, void *context UNUSED)
{
	if (is_followed(item))
		return true;
	free(item);
	return false;
}

void processes_free(struct processes *processes)
{
	if (!processes)
		return;
	processes_distrust(processes);
	set_free(&processes->by_id, free);
	dsos_free(processes->dsos);
	free(processes);
}

void processes_expect(struct processes *processes, int pid)
{
	struct tracked tracked = { .process.space = address_space_new(processes->dsos, pid),
				   .pid = pid };

	if (address_space_read_proc(tracked.process.space, 0))
		vec_push(&processes->expected, must_copy(&tracked, sizeof(tracked)));
	else
		address_space_free(tracked.process.space);
}

static struct tracked *find(const struct processes *processes, uint64_t id)
{
	return set_find(&processes->by_id, hash_number(0, id), NULL, NULL);
}

static struct tracked *find_or_add(struct processes *processes, struct process_id id)
{
	struct tracked *tracked = find(processes, id.id);

	if (!tracked) {
		vec_for_each(expected, &processes->expected)
			if ((*expected)->pid == id.pid)
				tracked = *expected;
		vec_drop(&processes->expected, tracked);
		tracked = tracked ?: must_alloc(1, sizeof(*tracked));
		tracked->process.serial = ++processes->serials;
		set_add(&processes->by_id, hash_number(0, id.id), tracked);
	}
	tracked->pid = id.pid;
	return tracked;
}

static void apply_change(struct processes *processes, struct address_space *space,
			 const struct change *change)
{
	const struct mapped_file *file = &change->file;

	if (file->path)
		address_space_map(space, file->start, file->end, change->offset,
				  dsos_get(processes->dsos, file));
	else
		(change->covers ? address_space_cover : address_space_unmap)(space, file->start,
									     file->end);
}

static void apply_changes(struct processes *processes, struct tracked *tracked)
{
	vec_for_each(change, &tracked->changes)
		apply_change(processes, tracked->process.space, change);
	drop_changes(tracked);
}

/* A change of just the same range may be a program moving its code, which needs the file. */
static bool undoes(const struct change *later, const struct change *earlier)
{
	const struct mapped_file *all = &later->file, *part = &earlier->file;

	return !later->covers && part->start >= all->start && part->end <= all->end &&
	       part->end - part->start < all->end - all->start;
}

/* It copies the path. */
static void add_change(struct processes *processes, struct tracked *tracked, struct change change)
{
	size_t kept = 0;

	if (!tracked->changes.nr && !change.file.path) {
		apply_change(processes, tracked->process.space, &change);
		return;
	}
	if (!tracked->changes.nr)
		vec_push(&processes->changed, tracked);
	vec_for_each(earlier, &tracked->changes) {
		if (undoes(&change, earlier))
			free((void *)earlier->file.path);
		else
			tracked->changes.items[kept++] = *earlier;
	}
	tracked->changes.nr = kept;
	change.file.pid = tracked->pid;
	change.file.path = change.file.path ? must_strdup(change.file.path) : NULL;
	vec_push(&tracked->changes, change);
	if (tracked->changes.nr == MAX_CHANGES)
		apply_changes(processes, tracked);
}

static void read_from_proc(struct processes *processes, struct tracked *tracked,
			   uint64_t start_stack)
{
	bool is_doubted = tracked->is_distrusted || processes->batch_has_gaps;

	set_space(tracked, address_space_new(processes->dsos, tracked->pid));
	if (address_space_read_proc(tracked->process.space, start_stack))
		return;
	if (is_doubted)
		address_space_doubt(tracked->process.space);
	if (tracked->pid)
		log_verbose("cannot read the mappings of process %d, so its frames have no names",
			    tracked->pid);
}

const struct process *processes_of(struct processes *processes, struct process_id id)
{
	struct tracked *tracked = find_or_add(processes, id);

	apply_changes(processes, tracked);
	if (!tracked->process.space)
		read_from_proc(processes, tracked, id.start_stack);
	return &tracked->process;
}

/* The record of an exit can go missing. By the second check, all of a process's others are read. */
static void check_on(struct tracked *tracked)
{
	bool gone = is_followed(tracked) && tracked->pid && kill(tracked->pid, 0) && errno == ESRCH;

	if (gone && tracked->seemed_gone)
		set_space(tracked, NULL);
	else
		tracked->seemed_gone = gone;
}

void processes_settle(struct processes *processes, const struct dso_wants *wants)
{
	uint64_t now = clock_now();
	struct tracked *tracked;

	vec_for_each(changed, &processes->changed)
		apply_changes(processes, *changed);
	vec_free(&processes->changed);
	processes->batch_has_gaps = false;
	if (now >= processes->next_check) {
		set_for_each(tracked, &processes->by_id)
			check_on(tracked);
		vec_for_each(expected, &processes->expected)
			check_on(*expected);
		set_filter(&processes->by_id, keep_process, NULL);
		processes->next_check = now + CHECK_INTERVAL;
	}
	dsos_let_go(processes->dsos, wants, now);
}

struct dsos *processes_dsos(const struct processes *processes)
{
	return processes->dsos;
}

static void note_change(struct processes *processes, struct process_id id, struct change change)
{
	struct tracked *tracked = find_or_add(processes, id);

	/* For a process that is not known, procfs will tell if it ever matters. */
	if (tracked->process.space)
		add_change(processes, tracked, change);
}

void processes_map(struct processes *processes, struct process_id id,
		   const struct mapped_file *file, uint64_t offset)
{
	note_change(processes, id, (struct change){ *file, offset, false });
}

void processes_cover(struct processes *processes, struct process_id id, uint64_t start,
		     uint64_t end)
{
	note_change(processes, id, (struct change){ { .start = start, .end = end }, 0, true });
}

/* The id now stands for other memory. */
static struct tracked *renew(struct processes *processes, struct process_id id,
			     struct address_space *space)
{
	struct tracked *tracked = find_or_add(processes, id);

	set_space(tracked, space);
	tracked->process.serial = ++processes->serials;
	return tracked;
}

void processes_exec(struct processes *processes, struct process_id id, uint64_t vdso_start)
{
	struct address_space *space = address_space_new(processes->dsos, id.pid);
	struct dso *vdso = vdso_start ? dsos_vdso(processes->dsos) : NULL;

	if (vdso && dso_size(vdso))
		address_space_map(space, vdso_start, vdso_start + dso_size(vdso), 0, vdso);
	if (processes->batch_has_gaps)
		address_space_doubt(space);
	renew(processes, id, space);
}

/*
 * A distrusted parent is read again now, because its children may be too short-lived to be read
 * themselves. Returns false if it has gone or called exec.
 */
static bool trust_again(struct processes *processes, struct tracked *parent, uint64_t start_stack)
{
	struct address_space *space = address_space_new(processes->dsos, parent->pid);

	if (!address_space_read_proc(space, start_stack)) {
		address_space_free(space);
		return false;
	}
	set_space(parent, space);
	return true;
}

void processes_fork(struct processes *processes, struct process_id id, uint64_t parent_id)
{
	struct tracked *parent = find(processes, parent_id);
	bool is_distrusted =
		parent && parent->is_distrusted && !trust_again(processes, parent, id.start_stack);
	const struct address_space *space = parent ? parent->process.space : NULL;
	struct tracked *child =
		renew(processes, id, space ? address_space_fork(space, id.pid) : NULL);

	child->is_distrusted = is_distrusted;
	if (space)
		vec_for_each(change, &parent->changes)
			add_change(processes, child, *change);
}

void processes_exit(struct processes *processes, struct process_id id)
{
	renew(processes, id, NULL);
}
