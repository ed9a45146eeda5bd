/* The inside of the table of DSOs, for the file that fills it and the one that closes its files. */
#ifndef UTIL_SYMBOL_DSO_TABLE_H
#define UTIL_SYMBOL_DSO_TABLE_H

#include "util/symbol/dso/image.h"
#include "util/symbol/dso/jit_map.h"

struct dso {
	const char *path;
	struct file *file;
	struct build_id build_id; /* of a file that is known by that, and was not at its path */
	struct files *files;	  /* in which to look further for such a file */
	struct jit_map *jit_map;
	struct {
		uint64_t device;
		uint64_t inode;
		uint64_t pid;
	} jit_id;
};

/* A file that was read before anything needed it, since it could not be kept open. */
struct spare_file {
	struct file *file;
	uint64_t bytes;
};

struct dsos {
	struct set all;
	struct files files;
	struct dso *vdso;
	VEC(struct jit_map *) jit_maps; /* those that are open, or that a process may add to */
	VEC(struct spare_file) spares;
	uint64_t spare_bytes;
	uint64_t next_sweep;
};

#endif
