#include "util/symbol/search/search.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static void free_paths(void *paths)
{
	strings_free(paths);
	free(paths);
}

void search_free(struct search *search)
{
	if (!search)
		return;
	strings_free(&search->folders);
	strings_free(&search->packages);
	set_free(&search->files, free_paths);
	set_free(&search->with_symtab, NULL);
	set_free(&search->fetched, free);
	free(search);
}

const struct strings *search_files(const struct search *search, const char *key)
{
	static const struct strings none;

	return (search ? set_find(&search->files, hash_string(0, key), NULL, NULL) : NULL) ?: &none;
}

const char *search_symtab(const struct search *search, const char *build_id)
{
	return search ? set_find(&search->with_symtab, hash_string(0, build_id), NULL, NULL) : NULL;
}

const char *search_fetch(struct search *search, const char *build_id)
{
	uint64_t hash = hash_string(0, build_id);
	char *path;

	/* A saved profile may have any text there, and the library makes a URL and a path of it. */
	if (!search_asks_servers(search) || !*build_id ||
	    build_id[strspn(build_id, "0123456789abcdef")])
		return NULL;
	path = set_find(&search->fetched, hash, NULL, NULL);
	if (!path) {
		path = debuginfod_fetch(&search->server, build_id) ?: must_strdup("");
		set_add(&search->fetched, hash, path);
	}
	return *path ? path : NULL;
}

/* Left in the library's cache, it would hide the right file from every later run. */
void search_reject(struct search *search, const char *build_id)
{
	char *path = set_find(&search->fetched, hash_string(0, build_id), NULL, NULL);

	log_warning("what debuginfod sent for build id %s is not that build, so it is not used",
		    build_id);
	if (unlink(path))
		log_warning("cannot remove %s: %s", path, strerror(errno));
	*path = '\0';
}
