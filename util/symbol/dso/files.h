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
#include "util/symbol/dso/handle.h"

/* A process's root directory, which is held for as long as any file that was found under it. */
struct root {
	struct handle handle;
	ino_t inode;
	size_t nr_files;
};

struct files {
	struct set all;
	VEC(struct file *) open;
	VEC(struct root *) roots;
	size_t budget; /* the most that `open` may hold */
	uint64_t uses;
	struct search *search; /* not owned; may be NULL */
	bool must_close_some;  /* a file that may not stay open has been opened */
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
	struct root *root;	   /* that of a process that mapped it, or NULL */
	struct handle handle;
	uint64_t last_use;
	size_t nr_mappings;	 /* in all address spaces */
	uint64_t unmapped_since; /* when it was first seen to have none, or 0 */
	bool is_program;	 /* it has been mapped, so it is no mere debug file */
	bool needed;		 /* a frame or a lock is in it, or may be */
	bool read_ahead;	 /* all that is wanted of it is in memory */
	bool deleted;
	bool lost;	     /* closed, and not where it was */
	void *memory;	     /* the contents, if they are not in a file at all */
	struct image *image; /* NULL until first parsed; the caller's to free */
};

void files_init(struct files *files);
void files_free(struct files *files);

/* These return NULL if there is no such regular file, or it is not the one that was mapped. */
struct file *files_get_mapped(struct files *files, const struct mapped_file *mapped);
/* `pid` is the process whose root the path leads through, or 0. */
struct file *files_get_path(struct files *files, const char *path, int pid);
struct file *files_add_memory(struct files *files, const void *bytes, size_t size);

/*
 * libelf may read a file only between these calls, which do not nest. file_end() follows a
 * file_begin() that returned true, and returns false if what was read cannot be trusted.
 */
bool file_begin(struct file *file);
bool file_end(struct file *file);
/* All of it, from the file as it was first seen, or false. */
bool file_read_at(struct file *file, uint64_t offset, void *bytes, size_t size);
/* Lets go of the file. If it is read after all, it is looked for again. */
void file_close(struct file *file);

#endif
