#include "util/recorder/dump.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/stall.h"
#include "util/base/text.h"
#include "util/output/replace.h"
#include "util/profile/file.h"
#include "util/timeline/timeline.h"

#define PREFIX		"lockstat-stall-"
#define PROFILE_ENDING	".json"
#define TIMELINE_ENDING ".pftrace"
#define WRITER_NICENESS 10

/* The writer exits with one of these, or an errno value, or 0, added to FIRST_STATUS. */
#define FIRST_STATUS 16

enum refusal {
	TOO_MANY_DUMPS = 200,
	TOO_MANY_BYTES,
	WRITER_FAILED,
};

struct contents {
	char *bytes;
	size_t size;
};

enum status dump_check_place(const struct dump_place *place)
{
	struct stat file;
	int error = stat(place->directory, &file)				   ? errno :
		    !S_ISDIR(file.st_mode)					   ? ENOTDIR :
		    faccessat(AT_FDCWD, place->directory, W_OK | X_OK, AT_EACCESS) ? errno :
										     0;

	if (error)
		return fail_cannot(
			"cannot save dumps in '%s': %s; give --dump-dir a directory to write to",
			place->directory, strerror(error));
	if (!file_room_in(place->directory))
		log_warning(
			"the disk of '%s' is nearly full, so no dump will be saved until there is room",
			place->directory);
	return STATUS_OK;
}

/* Says how many more bytes the limits allow. */
static int find_allowance(const struct dump_place *place, uint64_t *bytes)
{
	DIR *directory = opendir(place->directory);
	size_t nr = 0;

	if (!directory)
		return errno;
	*bytes = place->max_bytes;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		struct stat file;

		if (!text_starts_with(entry->d_name, PREFIX) ||
		    fstatat(dirfd(directory), entry->d_name, &file, AT_SYMLINK_NOFOLLOW))
			continue;
		*bytes -= MIN(*bytes, (uint64_t)file.st_size);
		nr += text_ends_with(entry->d_name, PROFILE_ENDING);
	}
	closedir(directory);
	return nr >= place->max_dumps ? TOO_MANY_DUMPS : 0;
}

static void write_profile(FILE *stream, const void *profile)
{
	profile_write(stream, profile, SIZE_MAX, false);
}

static struct contents contents_of(void (*write)(FILE *stream, const void *data), const void *data)
{
	struct contents contents;
	FILE *stream = must(open_memstream(&contents.bytes, &contents.size));

	write(stream, data);
	must_close_memory(stream);
	return contents;
}

static void write_contents(FILE *stream, const void *data)
{
	const struct contents *contents = data;

	fwrite(contents->bytes, 1, contents->size, stream);
}

/* Both files, or neither. They have the addresses of locks, so they are for their owner alone. */
static int save_both(const char *stem, const struct contents *profile,
		     const struct contents *timeline)
{
	AUTO_FREE char *profile_path = must_format("%s" PROFILE_ENDING, stem);
	AUTO_FREE char *timeline_path = must_format("%s" TIMELINE_ENDING, stem);
	int error = replace_file(timeline_path, true, write_contents, timeline);

	if (!error && (error = replace_file(profile_path, true, write_contents, profile)))
		unlink(timeline_path);
	return error;
}

static int save(const char *stem, const struct dump_place *place, const struct window *window,
		const struct found_stall *stall)
{
	struct timeline_outcome outcome;
	struct contents profile, timeline;
	uint64_t allowance = 0;
	struct profile *sum;
	int error = find_allowance(place, &allowance);

	if (error)
		return error;
	sum = window_profile(window);
	profile = contents_of(write_profile, sum);
	timeline = contents_of(timeline_write, &(struct timeline_job){ window->intervals.items,
								       window->intervals.nr,
								       &stall->is, &outcome });
	error = profile.size + timeline.size > allowance ? TOO_MANY_BYTES :
		profile.size + timeline.size > file_room_in(place->directory) ?
							   ENOSPC :
							   save_both(stem, &profile, &timeline);
	free(profile.bytes);
	free(timeline.bytes);
	profile_free(sum);
	return error;
}

/* Or a writer that a disk holds up would keep the probe loaded, and traced programs' files open. */
static void close_all_but_spools(const struct window *window)
{
	struct numbers kept = { 0 };
	unsigned int next = STDERR_FILENO + 1;

	vec_for_each(interval, &window->intervals)
		if ((*interval)->tape->spool.is_open)
			vec_push(&kept, (uint64_t)(*interval)->tape->spool.fd);
	vec_push(&kept, UINT32_MAX);
	sort_numbers(kept.items, kept.nr);
	/* If this fails, they stay open a little longer. */
	vec_for_each(fd, &kept) {
		if (next < *fd)
			syscall(SYS_close_range, next, (unsigned int)*fd - 1, 0);
		next = (unsigned int)*fd + 1;
	}
	vec_free(&kept);
}

/* As 20260102T030405.678Z, which sorts by time and is a valid name on any file system. */
static char *stem_for(const struct dump_place *place, const struct found_stall *stall)
{
	struct short_text date = text_of_date(stall->tape->clocks.epoch + stall->is.start, true);
	char *end = date.text;

	for (const char *c = date.text; *c; c++)
		if (*c != '-' && *c != ':')
			*end++ = *c;
	*end = '\0';
	return must_format("%s/" PREFIX "%s", place->directory, date.text);
}

void dump_start(struct dump *dump, const struct dump_place *place, const struct window *window,
		const struct found_stall *stall)
{
	*dump = (struct dump){ .stem = stem_for(place, stall) };
	dump->writer = fork();
	if (dump->writer < 0) {
		dump->error = errno;
		dump->writer = 0;
	} else if (!dump->writer) {
		/* The probe's tables are shared with the parent, which alone may read them. */
		stall_meanwhile(NULL, NULL);
		close_all_but_spools(window);
		setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), WRITER_NICENESS));
		_exit(FIRST_STATUS + save(dump->stem, place, window, stall));
	}
}

static char *outcome_text(const struct dump *dump)
{
	switch (dump->error) {
	case 0:
		return must_format("saved %s" PROFILE_ENDING " and " TIMELINE_ENDING, dump->stem);
	case TOO_MANY_DUMPS:
		return must_strdup(
			"not saved, since the directory has as many dumps as --max-dumps allows");
	case TOO_MANY_BYTES:
		return must_strdup(
			"not saved, since the dumps would take more than --max-disk allows");
	case WRITER_FAILED:
		return must_strdup(
			"not saved, since the process that was writing it was killed or ran out of memory");
	default:
		return must_format("not saved as %s: %s", dump->stem, strerror(dump->error));
	}
}

char *dump_outcome(struct dump *dump, bool *is_saved)
{
	int status = 0;
	pid_t ended = dump->writer ? waitpid(dump->writer, &status, WNOHANG) : -1;
	char *text;

	if (!ended)
		return NULL;
	if (dump->writer)
		dump->error =
			ended > 0 && WIFEXITED(status) && WEXITSTATUS(status) >= FIRST_STATUS ?
				WEXITSTATUS(status) - FIRST_STATUS :
				WRITER_FAILED;
	*is_saved = !dump->error;
	text = outcome_text(dump);
	free(dump->stem);
	*dump = (struct dump){ 0 };
	return text;
}
