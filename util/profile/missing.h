/* Why a frame or a lock has no name, a frame has no line, or a stack stops short. */
#ifndef UTIL_PROFILE_MISSING_H
#define UTIL_PROFILE_MISSING_H

#define GIVE_SYMBOLS "give --symbols DIR or --debuginfod"

/* A row has the word in JSON, the words in text, and what to do about it. */
/* clang-format off */
#define MISSING_TABLE(ROW) \
	ROW(MISSING_OTHER, "other", "for a reason that only a newer lockstat knows", "upgrade lockstat") \
	ROW(MISSING_SYMBOL, "no-symbol", "outside every symbol", "look the address up with objdump") \
	ROW(MISSING_STRIPPED, "stripped", "stripped", GIVE_SYMBOLS) \
	ROW(MISSING_FILE, "file-gone", "file gone", "keep the file in place, or give a copy with --symbols DIR") \
	ROW(MISSING_DAMAGED, "damaged-file", "damaged file", "check it with readelf") \
	ROW(MISSING_TOO_LARGE, "file-too-large", "file too large", "look the address up with addr2line") \
	ROW(MISSING_COMPRESSION, "unsupported-compression", "unsupported compression", \
	    "use zlib or zstd for debug sections, and xz for MiniDebugInfo") \
	ROW(MISSING_DWO, "no-dwo", "split DWARF not found", "give its .dwo or .dwp files with --symbols DIR") \
	ROW(MISSING_UNWIND_TABLE, "no-unwind-table", "no unwind table", "build with -fasynchronous-unwind-tables") \
	ROW(MISSING_STACK_PAGE, "stack-not-present", "stack not in memory", \
	    "it was being copied or swapped, so look at the other waits") \
	ROW(MISSING_JIT_MAP, "jit-without-map", "JIT without a map", "have the runtime write /tmp/perf-PID.map") \
	ROW(MISSING_PROCESS, "process-gone", "process gone", "trace it as a COMMAND or with -p") \
	ROW(MISSING_MAPPINGS, "mappings-missed", "mappings missed", \
	    "the machine was too busy for lockstat to follow every process, so run it again") \
	ROW(MISSING_KERNEL_SYMBOL, "no-kernel-symbol", "no kernel symbol", "give --vmlinux") \
	ROW(MISSING_LOCK_TYPE, "unknown-memory", "in memory of unknown type", "-a caller,addr shows who takes it")

#define MISSING_ID(id, ...) id,

enum missing {
	MISSING_NONE,
	MISSING_TABLE(MISSING_ID)
	NR_MISSING
};
/* clang-format on */

struct missing_info {
	const char *name;
	const char *text;
	const char *advice;
};

extern const struct missing_info all_missing[NR_MISSING];

/* MISSING_NONE for NULL, and MISSING_OTHER for a later release's word. */
enum missing missing_of_name(const char *name);

#endif
