/* The cgroup v2 hierarchy: paths for ids, which it owns, and directories for paths. */
#ifndef UTIL_SYMBOL_CGROUPS_H
#define UTIL_SYMBOL_CGROUPS_H

#include <stdbool.h>
#include <stdint.h>

#include "util/base/status.h"

struct cgroups;

#define CGROUPS_NOT_MOUNTED "cgroup v2 is not mounted: run 'mount -t cgroup2 none DIRECTORY'"

/* For the caller to free, or NULL. */
char *cgroups_mount_point(void);

/* The hierarchy wherever it is mounted, or at a given directory. */
enum status cgroups_new(struct cgroups **cgroups);
struct cgroups *cgroups_at(const char *mount);
void cgroups_free(struct cgroups *cgroups);

/* Learns the paths of the cgroups that exist now. Earlier ones are remembered only if kept. */
void cgroups_scan(struct cgroups *cgroups);
/* Asks for a cgroup's path to be remembered. Returns whether a scan is needed for that. */
bool cgroups_keep(struct cgroups *cgroups, uint64_t id);
void cgroups_keep_none(struct cgroups *cgroups);
/* From the root of the hierarchy, or NULL. */
const char *cgroups_path(const struct cgroups *cgroups, uint64_t id);

/* For a hierarchy that is known only from a recording. */
void cgroups_add(struct cgroups *cgroups, uint64_t id, const char *path);
bool cgroups_have(const struct cgroups *cgroups, const char *path);
/* Whether that cgroup is the one at the path, or under it. */
bool cgroups_contain(const struct cgroups *cgroups, const char *ancestor, uint64_t id);

/* Opens a cgroup, given from the root of the hierarchy or with the mount point in front. */
enum status cgroups_open(const struct cgroups *cgroups, const char *path, int *fd);
/* Whether cgroups_open() would find it. */
bool cgroups_machine_has(const char *path);

#endif
