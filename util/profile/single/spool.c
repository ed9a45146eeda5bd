#include "util/profile/single/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/base/file.h"

#define MARKS_A_WRITE 2048
#define MARKS_A_BLOCK 32768

static void take_file(struct spool *spool, int fd)
{
	spool->fd = fd;
	spool->is_open = fd >= 0;
	if (fd < 0)
		spool->error = errno;
}

static void save(struct spool *spool)
{
	struct marks *marks = &spool->unsaved;

	if (!spool->is_open && !spool->error)
		take_file(spool, spool->directory ? file_temporary(spool->directory) :
						    memfd_create("lockstat-tape", MFD_CLOEXEC));
	if (!spool->error &&
	    !file_write_all(spool->fd, marks->items, marks->nr * sizeof(*marks->items)))
		spool->error = errno;
	if (!spool->error)
		spool->nr_saved += marks->nr;
	marks->nr = 0;
}

void spool_add(struct spool *spool, struct mark mark)
{
	vec_push(&spool->unsaved, mark);
	if (spool->unsaved.nr == MARKS_A_WRITE)
		save(spool);
}

void spool_finish(struct spool *spool)
{
	if (spool->unsaved.nr)
		save(spool);
}

struct spool spool_share(const struct spool *spool)
{
	struct spool copy = { .error = spool->error };

	if (spool->is_open)
		take_file(&copy, fcntl(spool->fd, F_DUPFD_CLOEXEC, 0));
	if (copy.is_open)
		copy.nr_saved = spool->nr_saved;
	return copy;
}

void spool_clear(struct spool *spool)
{
	if (spool->is_open)
		close(spool->fd);
	vec_free(&spool->unsaved);
	*spool = (struct spool){ .directory = spool->directory };
}

size_t spool_blocks(const struct spool *spool)
{
	return (spool->nr_saved + MARKS_A_BLOCK - 1) / MARKS_A_BLOCK;
}

int spool_read(const struct spool *spool, size_t block, struct marks *marks)
{
	uint64_t first = (uint64_t)block * MARKS_A_BLOCK;
	size_t nr = MIN(spool->nr_saved - first, MARKS_A_BLOCK), size = sizeof(*marks->items);
	ssize_t got;

	if (marks->capacity < nr) {
		marks->items = must_resize(marks->items, nr, size);
		marks->capacity = nr;
	}
	got = pread(spool->fd, marks->items, nr * size, (off_t)(first * size));
	marks->nr = got == (ssize_t)(nr * size) ? nr : 0;
	return marks->nr ? 0 : got < 0 ? errno : EIO;
}
