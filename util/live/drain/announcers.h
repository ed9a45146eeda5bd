/* Finding the builds of PostgreSQL that are running, and telling the probe where their events are.
 */
#ifndef UTIL_LIVE_DRAIN_ANNOUNCERS_H
#define UTIL_LIVE_DRAIN_ANNOUNCERS_H

#include "bpf/abi/records.h"
#include "util/request.h"
#include "util/runtime/postgres.h"

/* The caller fills in the first three members. */
struct announcers {
	struct announcer *list; /* the probe's, or NULL if user locks are not traced */
	struct dsos *dsos;
	bool wants_names;
	struct postgres builds[MAX_ANNOUNCERS];
	size_t nr;
	bool is_full;
	const struct dso *last_checked; /* since a server has hundreds of processes */
};

/* Looks at the program that a process is running. */
void announcers_check(struct announcers *announcers, int pid);
/* The same for each process that is there now and could be in scope. */
void announcers_check_all(struct announcers *announcers, const struct request *request);
/* For the caller to free, or NULL if the event is no wait for a lock. */
char *announcers_lock_name(const struct announcers *announcers, struct wait_event event);
void announcers_free(struct announcers *announcers);

#endif
