/* lockstat's exit statuses, which scripts depend on. */
#ifndef UTIL_BASE_STATUS_H
#define UTIL_BASE_STATUS_H

enum status {
	STATUS_OK = 0,
	STATUS_GATE_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_CANNOT = 3, /* cannot trace, read or write */
	STATUS_COMMAND_FAILED = 4,
	STATUS_INCONCLUSIVE = 5,
};

#endif
