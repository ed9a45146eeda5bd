#include "tools/options/symbol_options.h"

#include <unistd.h>

#include "util/base/clock.h"
#include "util/base/names.h"
#include "util/symbol/search/index.h"

#define HANDLER(name) OPTION_HANDLER(name, struct request, request)

#define LIMIT_FETCH_MIB 65536

static struct search *search_of(struct request *request)
{
	const struct search empty = { .server = { .time = DEFAULT_FETCH_SECONDS * NS_PER_S,
						  .max_mib = DEFAULT_FETCH_MIB } };

	return request->search = request->search ?: must_copy(&empty, sizeof(empty));
}

static bool path_exists(const char *path, const void *context UNUSED)
{
	return access(path, F_OK) == 0;
}

HANDLER(add_folders)
{
	struct strings *folders = &search_of(request)->folders;

	names_split_known(value, path_exists, NULL, folders);
	return option_check_items(option, value, folders);
}

HANDLER(want_servers)
{
	search_of(request)->server.wanted = true;
	request->search->server.urls = value;
	return STATUS_OK;
}

HANDLER(set_time)
{
	uint64_t *time = &search_of(request)->server.time;
	enum status status = option_time(option, value, NS_PER_S, time);

	if (!status && !*time)
		return fail_usage("--%s needs a time above zero", option->name);
	return status;
}

HANDLER(set_size)
{
	uint64_t size = 0;
	enum status status = option_number(option, value, 1, LIMIT_FETCH_MIB, &size);

	search_of(request)->server.max_mib = size;
	return status;
}

const struct option symbol_options[] = {
	{ 0, "symbols", "DIR,...",
	  "look for debug files under these folders, by\nbuild id; also for a saved profile",
	  .apply = add_folders, &file_values },
	{ 0, "debuginfod", NULL,
	  "ask the servers in DEBUGINFOD_URLS for them,\nor with --debuginfod=URL that one",
	  .apply = want_servers, &optional_value },
	{ 0, "debuginfod-time", "TIME",
	  "the most to spend on that (default " TEXT_OF(DEFAULT_FETCH_SECONDS) "s)",
	  .apply = set_time },
	{ 0, "debuginfod-size", "MIB",
	  "the largest file to take (default " TEXT_OF(DEFAULT_FETCH_MIB) ")", .apply = set_size },
	{ 0, "lines", NULL,
	  "add files, lines and inlined callers to user\nframes, from DWARF or Go's own table",
	  FLAG(request, lines) },
	{ 0 },
};

enum status symbol_options_prepare(const struct request *request)
{
	if (!request->search)
		return STATUS_OK;
	if (!search_is_wanted(request->search))
		return fail_usage(
			"--debuginfod-time and --debuginfod-size need --debuginfod: add it");
	return search_prepare(request->search);
}
