/*
 * The places that the user has named for symbols: folders, and debuginfod servers. It lasts for the
 * whole command, and owns the paths that it returns. NULL is a search with nowhere to look.
 */
#ifndef UTIL_SYMBOL_SEARCH_SEARCH_H
#define UTIL_SYMBOL_SEARCH_SEARCH_H

#include "util/base/set.h"
#include "util/base/vec.h"
#include "util/symbol/search/debuginfod.h"

struct search {
	struct strings folders;
	struct debuginfod server;
	/* index.c fills these in. */
	struct set files; /* struct strings, by the hash of a build id or a .dwo file's name */
	struct strings packages;
	struct set with_symtab; /* one of those paths, by the hash of a build id */
	struct set fetched;	/* paths by the hash of a build id; empty where that has failed */
};

void search_free(struct search *search);

static inline bool search_is_wanted(const struct search *search)
{
	return search && (search->folders.nr || search->server.wanted);
}

static inline bool search_asks_servers(const struct search *search)
{
	return search && search->server.wanted;
}

/* The files that seemed to have that build id, or are .dwo files of that name. Never NULL. */
const struct strings *search_files(const struct search *search, const char *key);
/* One of them that has a symbol table, as a kernel's must, or NULL. */
const char *search_symtab(const struct search *search, const char *build_id);
/* Asks the servers, once for each build id. The result may be NULL, or any file at all. */
const char *search_fetch(struct search *search, const char *build_id);
/* Throws away a fetched file that has turned out to be something else, and says so. */
void search_reject(struct search *search, const char *build_id);

#endif
