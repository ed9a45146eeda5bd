#include "util/live/machine.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/profile/json_value.h"

void machine_describe(struct profile *profile, uint64_t start, uint64_t duration_ns)
{
	AUTO_FREE char *boot_id = file_read_line("/proc/sys/kernel/random/boot_id");
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);
	struct utsname system;

	profile_set_meta(profile, "kernel", json_text(uname(&system) ? NULL : system.release));
	profile_set_meta(profile, "boot_id", json_text(boot_id));
	profile_set_meta(profile, "cpus", cpus > 0 ? json_count((uint64_t)cpus) : json_null());
	profile_set_meta(profile, "start", json_date(start));
	profile_set_meta(profile, "duration_ns", json_count(duration_ns));
}
