#include "util/live/run/family.h"

#include <dirent.h>
#include <string.h>

#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/parse.h"
#include "util/base/set.h"

/* A family that forks all the time would never be complete, and its new members need no finding. */
#define MAX_LOOKS      3
#define MAX_STAT_BYTES 4096

struct birth {
	uint64_t parent;
	uint64_t pid;
};

struct births {
	VEC_MEMBERS(struct birth);
};

void family_list_all(struct numbers *pids)
{
	DIR *proc = opendir("/proc");
	const struct dirent *entry;
	uint64_t pid;

	if (!proc) {
		log_loss(
			"cannot list the running processes, so some may be left out: mount procfs");
		return;
	}
	while ((entry = readdir(proc)))
		if (parse_decimal(entry->d_name, &pid))
			vec_push(pids, pid);
	closedir(proc);
}

/* A task's name may hold anything, and its state and its parent follow that. */
struct task_standing family_standing_of(int id)
{
	AUTO_FREE char *path = must_format("/proc/%d/stat", id);
	AUTO_FREE char *stat = file_read(path, MAX_STAT_BYTES, NULL);
	const char *rest = stat ? strrchr(stat, ')') : NULL;

	if (!rest || strlen(rest) <= strlen(") S "))
		return (struct task_standing){ 0 };
	return (struct task_standing){ rest[strlen(") ")],
				       strtoull(rest + strlen(") S "), NULL, 10) };
}

static int compare_births(const void *left, const void *right)
{
	return COMPARE(((const struct birth *)left)->parent, ((const struct birth *)right)->parent);
}

static struct births list_births(void)
{
	struct numbers pids = { 0 };
	struct births births = { 0 };

	family_list_all(&pids);
	vec_for_each(pid, &pids)
		vec_push(&births, (struct birth){ family_standing_of((int)*pid).parent, *pid });
	vec_free(&pids);
	vec_sort(&births, compare_births);
	return births;
}

/* Returns whether it is new. */
static bool add_member(struct set *known, struct numbers *members, uint64_t pid)
{
	char *mark;

	if (!set_claim(known, hash_number(0, pid), mark))
		return false;
	vec_push(members, pid);
	return true;
}

void family_find(const struct numbers *ancestors, void (*adopt)(int pid, void *context),
		 void *context)
{
	struct numbers members = { 0 };
	struct set known = { 0 };

	vec_for_each(pid, ancestors)
		add_member(&known, &members, *pid);
	for (size_t look = 0, before = 0; look < MAX_LOOKS && members.nr > before; look++) {
		struct births births = list_births();

		before = members.nr;
		/* The list grows as it is read, which takes in every generation. */
		for (size_t i = 0; i < members.nr; i++) {
			uint64_t parent = members.items[i];
			size_t at = vec_partition(&births, birth, birth->parent < parent);

			for (; at < births.nr && births.items[at].parent == parent; at++)
				if (add_member(&known, &members, births.items[at].pid))
					adopt((int)births.items[at].pid, context);
		}
		vec_free(&births);
	}
	set_free(&known, free);
	vec_free(&members);
}
