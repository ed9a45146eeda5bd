/*
 * Getting hold of untrusted files safely, each once, within a budget of descriptors. A struct files
 * owns the files that it returns.
 */
#ifndef UTIL_SYMBOL_DSO_FILES_H
#define UTIL_SYMBOL_DSO_FILES_H

#include <sys/stat.h>

#include "util/base/set.h"
#include "util/base/vec.h"
#include "util/symbol/dso.h"

struct root {
	dev_t device;
	ino_t inode;
	int fd;
};

struct files {
	struct set all;
	VEC(struct file *) open;
	VEC(struct root) roots;
	size_t budget; /* the most that `open` may hold */
	uint64_t uses;
	/*
	 * An Elf handle keeps its descriptor's number for life. They all have this one, which leads
	 * to a file between file_begin() and file_end(), and otherwise where `blank` does. So a
	 * file can be closed and opened again without being parsed again.
	 */
	int window;
	int blank;
};

struct file {
	struct files *files;
	struct stat status;	   /* as first seen */
	struct mapped_file origin; /* its latest mapping; for a debug file, only a path */
	int root;		   /* that of a process that mapped it, or -1 */
	int fd;			   /* -1 while closed */
	uint64_t last_use;
	bool deleted;
	bool lost;	     /* closed, and not where it was */
	void *memory;	     /* the contents, if they are not in a file at all */
	struct image *image; /* NULL until first parsed; the caller's to free */
};

void files_init(struct files *files);
void files_free(struct files *files);

/* These return NULL if there is no such regular file, or it is not the one that was mapped. */
struct file *files_get_mapped(struct files *files, const struct mapped_file *mapped);
struct file *files_get_path(struct files *files, const char *path);
struct file *files_add_memory(struct files *files, const void *bytes, size_t size);

/*
 * libelf may read a file only between these calls, which do not nest. file_end() follows a
 * file_begin() that returned true, and returns false if what was read cannot be trusted.
 */
bool file_begin(struct file *file);
bool file_end(struct file *file);
/* All of it, from the file as it was first seen, or false. */
bool file_read_at(struct file *file, uint64_t offset, void *bytes, size_t size);

/* Trades an O_PATH descriptor, or -1, for a readable one if it is a regular file's; or for -1. */
int open_if_regular(int handle, struct stat *status);

#endif
