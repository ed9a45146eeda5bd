/* One process's code mappings at one moment. The DSOs that it refers to must outlive it. */
#ifndef UTIL_SYMBOL_ADDRESS_SPACE_H
#define UTIL_SYMBOL_ADDRESS_SPACE_H

#include "util/base/set.h"
#include "util/symbol/dso.h"

struct address_space;

/* A place in a DSO, which means the same in every process. All zeros is nowhere. */
struct place {
	struct dso *dso;
	uint64_t at; /* an offset or an address, as the function that gives it says */
};

/* For sets whose items start with their place. */
static inline uint64_t place_hash(struct place place)
{
	return hash_number((uintptr_t)place.dso, place.at);
}

static inline bool place_matches(const void *item, const void *key)
{
	const struct place *a = item, *b = key;

	return a->dso == b->dso && a->at == b->at;
}

/* `pid` is as in lockstat's /proc, or 0 if the process is not there. It keeps `dsos`. */
struct address_space *address_space_new(struct dsos *dsos, int pid);
/* What a child starts with. */
struct address_space *address_space_fork(const struct address_space *parent, int pid);
void address_space_free(struct address_space *space);

int address_space_pid(const struct address_space *space);
struct dsos *address_space_dsos(const struct address_space *space);
/* Where its highest code ends, or 0. */
uint64_t address_space_end(const struct address_space *space);
/* Notes that some of its changes may have been missed. Its forks inherit that. */
void address_space_doubt(struct address_space *space);
/* Why an address is in none of its mappings. */
enum missing address_space_excuse(const struct address_space *space);

/* Replaces whatever was in that range. A NULL dso only unmaps it. */
void address_space_map(struct address_space *space, uint64_t start, uint64_t end, uint64_t offset,
		       struct dso *dso);
/*
 * Says that anonymous memory has been put over a range. Code that was there keeps its names if that
 * memory turns out to be a copy: see moved_code.h.
 */
void address_space_cover(struct address_space *space, uint64_t start, uint64_t end);
/* Unmaps libraries. The program's own code is unmapped only to make way for such a copy. */
void address_space_unmap(struct address_space *space, uint64_t start, uint64_t end);

/* The file offset of code; outside any file, a place in the process's JIT map if it has one. */
struct place address_space_code(struct address_space *space, uint64_t address);
/* The link-time address of a global variable, in the DSO whose segments hold it. */
struct place address_space_data(struct address_space *space, uint64_t address);

#endif
