/* libFuzzer's entry points, and the cutting up of inputs. */
#include "tests/fuzz/support.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/base/file.h"

#define MAX_SEED_BYTES (1U << 20)

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const char *seed_directory;
static FILE *seed;

void expect_failed(const char *file, int line, const char *condition)
{
	dprintf(STDERR_FILENO, "%s:%d: expected %s\n", file, line, condition);
	abort();
}

int LLVMFuzzerInitialize(int *argc UNUSED, char ***argv UNUSED)
{
	seed_directory = getenv("FUZZ_SEEDS");
	/* Without it, someone is replaying a finding, and wants to see the messages. */
	if (!seed_directory)
		return 0;
	fuzz_seeds();
	/* libFuzzer has kept the first stream, and the sanitizers write to the descriptor. */
	stdout = stderr = fopen("/dev/null", "we");
	expect(stdout);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	fuzz_one((struct input){ bytes, size });
	return 0;
}

static void skip(struct input *input, size_t size)
{
	input->bytes += size;
	input->size -= size;
}

void take_bytes(struct input *input, void *bytes, size_t size)
{
	size_t there = MIN(size, input->size);

	memset(bytes, 0, size);
	memcpy(bytes, input->bytes, there);
	skip(input, there);
}

uint8_t take_byte(struct input *input)
{
	uint8_t byte;

	take_bytes(input, &byte, sizeof(byte));
	return byte;
}

uint64_t take_number(struct input *input)
{
	uint64_t number;

	take_bytes(input, &number, sizeof(number));
	return number;
}

struct input take_part(struct input *input)
{
	const uint8_t *end = memmem(input->bytes, input->size, NEXT_PART, strlen(NEXT_PART));
	struct input part = { input->bytes, end ? (size_t)(end - input->bytes) : input->size };

	skip(input, part.size + (end ? strlen(NEXT_PART) : 0));
	return part;
}

char *take_text(struct input *input)
{
	struct input part = take_part(input);

	return must(strndup((const char *)part.bytes, part.size));
}

struct memory_file memory_file_new(struct input contents)
{
	struct memory_file file = { .fd = memfd_create("input", MFD_CLOEXEC) };

	expect(file.fd >= 0);
	expect(pwrite(file.fd, contents.bytes, contents.size, 0) == (ssize_t)contents.size);
	snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
	return file;
}

void memory_file_free(struct memory_file *file)
{
	expect(close(file->fd) == 0);
}

void seed_add(const void *bytes, size_t size)
{
	static unsigned int nr;

	if (!seed) {
		AUTO_FREE char *path = must_format("%s/seed-%u", seed_directory, nr++);

		seed = fopen(path, "we");
	}
	expect(seed && fwrite(bytes, 1, size, seed) == size);
}

void seed_add_file(const char *path)
{
	size_t size;
	AUTO_FREE char *bytes = file_read(path, MAX_SEED_BYTES, &size);

	if (!bytes)
		expect_failed(__FILE__, __LINE__, path);
	seed_add(bytes, size);
}

void seed_add_built(const char *path)
{
	AUTO_FREE char *full = must_format("%s/%s", getenv("LOCKSTAT_OUT") ?: "out", path);

	seed_add_file(full);
}

void seed_end(void)
{
	expect(seed && fclose(seed) == 0);
	seed = NULL;
}
