#include "util/live/drain/announcers.h"

#include <limits.h>
#include <unistd.h>

#include "util/live/run/family.h"
#include "util/probe/tables.h"

/* NULL unless the process runs a file with a name like PostgreSQL's. */
static struct dso *program_of(struct dsos *dsos, int pid)
{
	AUTO_FREE char *link = must_format("/proc/%d/exe", pid);
	char path[PATH_MAX] = "";

	if (readlink(link, path, sizeof(path) - 1) < 0 || !postgres_may_be(path))
		return NULL;
	return dsos_get_program(dsos, pid, path);
}

void announcers_check(struct announcers *announcers, int pid)
{
	struct dso *dso = announcers->list ? program_of(announcers->dsos, pid) : NULL;
	struct announcer *entry;
	struct postgres build;

	if (!dso || dso == announcers->last_checked)
		return;
	announcers->last_checked = dso;
	if (!postgres_recognise(&build, dso))
		return;
	for (size_t i = 0; i < announcers->nr; i++)
		if (announcers->list[i].code_bytes == build.announcer.code_bytes)
			return;
	if (announcers->nr == MAX_ANNOUNCERS) {
		if (!announcers->is_full)
			log_loss(
				"more than %d builds of PostgreSQL are running, so the row and table locks of some count as other sleep: choose one with -p PID --children",
				MAX_ANNOUNCERS);
		announcers->is_full = true;
		return;
	}
	if (announcers->wants_names)
		postgres_read_names(&build, dso);
	entry = &announcers->list[announcers->nr];
	announcers->builds[announcers->nr++] = build;
	SHARED_STORE(entry->pointer, build.announcer.pointer);
	SHARED_STORE(entry->code_bytes, build.announcer.code_bytes);
}

void announcers_check_all(struct announcers *announcers, const struct request *request)
{
	const struct scope *scope = &request->scope;
	struct numbers all = { 0 };

	if (!announcers->list || request_follows_command(request))
		return;
	if (scope->children || (!scope->pids.nr && !scope->tids.nr))
		family_list_all(&all);
	vec_for_each(id, all.nr ? &all : scope->pids.nr ? &scope->pids : &scope->tids)
		announcers_check(announcers, (int)*id);
	vec_free(&all);
}

char *announcers_lock_name(const struct announcers *announcers, struct wait_event event)
{
	if (!event.announcer || event.announcer > announcers->nr)
		return NULL;
	return postgres_lock_name(&announcers->builds[event.announcer - 1], event.number);
}

void announcers_free(struct announcers *announcers)
{
	for (size_t i = 0; i < announcers->nr; i++)
		postgres_free(&announcers->builds[i]);
}
