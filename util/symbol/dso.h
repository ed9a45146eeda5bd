/*
 * The code that traced programs have mapped: executables, libraries, the vDSO and JIT output. Each
 * ELF file is parsed once, mostly on first use, however many processes and paths lead to
 * it. The files are not trusted: an odd one costs its own names and nothing else. A struct dsos
 * owns everything that these functions return, until it is freed.
 *
 * An "offset" is into the file, and an "address" is one that the file was linked for. JIT code has
 * no file, and both are then the address in its process.
 */
#ifndef UTIL_SYMBOL_DSO_H
#define UTIL_SYMBOL_DSO_H

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/profile/stack.h"

struct dsos;
struct dso;
struct search;

/* What is known of a mapping's file. 0 is "not known" for each number. */
struct mapped_file {
	const char *path; /* from the process's own root, without " (deleted)" */
	int pid;	  /* as in lockstat's /proc; the process may be gone, or another by now */
	uint64_t start;	  /* the mapping, as /proc/PID/map_files names it */
	uint64_t end;
	uint64_t device; /* as makedev() gives it */
	uint64_t inode;
	uint64_t size;
	uint64_t mapped_at; /* CLOCK_REALTIME, in nanoseconds */
};

struct dsos *dsos_new(void);
void dsos_free(struct dsos *dsos);
/* Gives it more places to look for files by build id. It keeps the search, which may be NULL. */
void dsos_set_search(struct dsos *dsos, struct search *search);

/*
 * Gets hold of the very file that was mapped, while that is still possible, and parses nothing yet.
 * If it cannot be had, the result has the path and knows nothing else. Never NULL.
 */
struct dso *dsos_get(struct dsos *dsos, const struct mapped_file *file);
/*
 * The same for a file known by its build id: at its path, or at `copy`, which may be NULL, or where
 * the search finds it. If that has only its debug file, there are names but no offsets or code.
 */
struct dso *dsos_get_build(struct dsos *dsos, const char *path, const char *build_id,
			   const char *copy);
/* The file that a running process was started from, under that path. */
struct dso *dsos_get_program(struct dsos *dsos, int pid, const char *path);
/* The 64-bit vDSO, which is the same in every process. Its path is "[vdso]". */
struct dso *dsos_vdso(struct dsos *dsos);
/*
 * A process's /tmp/perf-PID.map, under its own root and its own PID. It is read at the first
 * look-up, by when the process may be gone, and again as it grows. NULL if the process has no such
 * file now.
 */
struct dso *dsos_jit_map(struct dsos *dsos, int pid);
/* The same for a process that may write the file only later. Until then it has no names. */
struct dso *dsos_await_jit_map(struct dsos *dsos, int pid);

/* What will be asked of a file after it has been closed, beside its symbols and call frames. */
struct dso_wants {
	bool lines;
	/* Unless NULL, called before a file is closed. The DSO lasts only for that call. */
	void (*read_code)(struct dso *dso, void *context);
	void *context;
};

/*
 * Closes the files that nothing maps any more, and those that could get in somebody's way, after
 * reading what their names will take. Call it after each batch of work, and a few times a second.
 */
void dsos_let_go(struct dsos *dsos, const struct dso_wants *wants, uint64_t now);
/* An address space counts its mappings of a DSO with these. */
void dso_add_mapping(struct dso *dso);
void dso_drop_mapping(struct dso *dso);
/* Says that a frame is in the DSO, and will be named later. */
void dso_will_be_named(struct dso *dso);

/* The same for all DSOs that are one file under several paths. */
const void *dso_contents(const struct dso *dso);
const char *dso_path(const struct dso *dso);
/* In hexadecimal, or NULL. */
const char *dso_build_id(struct dso *dso);
bool dso_is_jit_map(const struct dso *dso);
/* Whether it is one whose file was still missing at the last look-up. */
bool dso_is_absent_jit_map(const struct dso *dso);
/* The length of the file, or of the vDSO's image; 0 if it could not be had. */
uint64_t dso_size(const struct dso *dso);

/* ELF's number for its architecture, or EM_NONE unless it is a 64-bit file that can be read. */
uint16_t dso_machine(struct dso *dso);
/* The address that a process starts at, or 0. */
uint64_t dso_entry(struct dso *dso);
/* False if no loadable segment has that offset. */
bool dso_address_of_offset(struct dso *dso, uint64_t offset, uint64_t *address);
/*
 * Moves the offset to the middle of the code among the next `size` bytes, and gives its address. A
 * mapping of code may show other segments too: lld packs them into one page, and the dynamic linker
 * first maps the whole file as it does the first segment, which on arm64 is the code.
 */
bool dso_code_in(struct dso *dso, uint64_t *offset, uint64_t size, uint64_t *address);
/*
 * Segments can share a page of the file, so a mapping that starts at that offset may be of several.
 * Gives the address that it has in the one with that number, or false if there are not so many.
 */
bool dso_address_of_page(struct dso *dso, uint64_t offset, size_t number, uint64_t *address);

struct code_segment {
	uint64_t address;
	uint64_t offset;
	uint64_t size; /* 0 if there is none */
};

/* The first executable segment that ends after that address. */
struct code_segment dso_code_after(struct dso *dso, uint64_t address);
/* Whether the address is in a loadable segment, its zero-filled end included. */
bool dso_has_address(struct dso *dso, uint64_t address);
/* Copies what the file has for those addresses. False unless it has all of it. */
bool dso_read(struct dso *dso, uint64_t address, void *bytes, size_t size);

/* The words of one section, relocated as if the file were loaded where it was linked for. */
struct dso_words {
	uint64_t *items; /* for the caller to free; NULL if they cannot be read */
	size_t nr;
	uint64_t address;
};

struct dso_words dso_words_around(struct dso *dso, uint64_t address);

/* Always fully initialised, as dladdr()'s result is: all zeros if no symbol covers the address. */
struct dso_symbol {
	const char *name; /* demangled, without parameters, a Rust hash or a symbol version */
	uint64_t address;
	uint64_t size;
	enum language language;
};

/*
 * These use .symtab, .dynsym, Go's table, MiniDebugInfo and a separate debug file, and never give
 * a mere neighbour.
 */
struct dso_symbol dso_function_at(struct dso *dso, uint64_t address);
struct dso_symbol dso_variable_at(struct dso *dso, uint64_t address);
/* A function or a variable by its name, which is still mangled. It looks at every symbol. */
struct dso_symbol dso_symbol_named(struct dso *dso, const char *name);
/* Why they have found nothing. */
enum missing dso_why_no_name(struct dso *dso);
/* Why nothing at all can be read of it, or MISSING_NONE. */
enum missing dso_problem(struct dso *dso);
/*
 * Asks the search's servers for its debug file, unless it has one. That can take long, so it is for
 * the reader alone. Returns whether it may now know more.
 */
bool dso_fetch_debug_file(struct dso *dso);
/* Calls visit() for every ELF function symbol, aliases included, with its name still mangled. */
void dso_for_each_function(struct dso *dso, void (*visit)(struct dso_symbol, void *),
			   void *context);
/* Where the function around an address starts, by its symbol or else its unwind entry; or 0. */
uint64_t dso_function_start(struct dso *dso, uint64_t address);

/* An address's call frame information, from .eh_frame or .debug_frame. The caller frees it. */
Dwarf_Frame *dso_frame_at(struct dso *dso, uint64_t address);

struct go_frame {
	bool is_known;
	bool is_outermost; /* of its stack: Go's runtime moves between several */
	uint32_t size;	   /* by how much the function has lowered the stack pointer */
};

/* Go describes its frames in a table of its own. */
struct go_frame dso_go_frame_at(struct dso *dso, uint64_t address);

struct source_line {
	const char *function; /* qualified, as in std::mutex::lock; NULL for the last of a list */
	const char *file;
	uint32_t line;
	enum language language; /* of that function */
};

#define MAX_SOURCE_LINES 32

/*
 * The source position of an address, innermost first: one for each function that was inlined there,
 * then one for the function that has the symbol. Returns how many, which is 0 without DWARF.
 */
size_t dso_source_lines(struct dso *dso, uint64_t address,
			struct source_line lines[MAX_SOURCE_LINES]);
/* Why that has given `nr` lines, if it is none, or if it could not know what was inlined. */
enum missing dso_why_no_lines(struct dso *dso, uint64_t address, size_t nr);

#endif
