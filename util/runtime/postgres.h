/*
 * PostgreSQL's wait events. Before a process sleeps, it stores a number that says what for, at the
 * place that the exported my_wait_event_info points to. The numbers differ between releases, so
 * their names are read from the tables in the program's own file, which survive stripping.
 */
#ifndef UTIL_RUNTIME_POSTGRES_H
#define UTIL_RUNTIME_POSTGRES_H

#include "bpf/abi/tables.h"
#include "util/base/vec.h"
#include "util/symbol/dso.h"

/* One build. It owns its names, and does not refer to its DSO. */
struct postgres {
	struct announcer announcer;
	struct strings tranches; /* of LWLocks, by number; NULL where there is none */
	struct strings lock_types;
};

/* Whether a file of that name is worth reading. */
bool postgres_may_be(const char *path);
/* Returns false if the DSO is not PostgreSQL. This is quick, and sets only the announcer. */
bool postgres_recognise(struct postgres *postgres, struct dso *dso);
void postgres_read_names(struct postgres *postgres, struct dso *dso);
void postgres_free(struct postgres *postgres);
/*
 * A name as in pg_stat_activity, such as "LWLock:WALWrite", for the caller to free. NULL if the
 * event is no wait for a lock.
 */
char *postgres_lock_name(const struct postgres *postgres, uint32_t event);

#endif
