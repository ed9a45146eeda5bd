#include "util/symbol/moved_code.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define COMPARED_BYTES 256

/* Unlike process_vm_readv(), this file does not wait for a page that userfaultfd is holding up. */
enum likeness moved_code_compare(int pid, uint64_t address, struct dso *dso, uint64_t linked)
{
	struct code_segment code = dso_code_after(dso, linked);
	size_t size = MIN(MIN(COMPARED_BYTES, code.address + code.size - linked),
			  SMALLEST_PAGE - address % SMALLEST_PAGE);
	AUTO_FREE char *path = must_format("/proc/%d/mem", pid);
	char in_file[COMPARED_BYTES], in_memory[COMPARED_BYTES];
	ssize_t got;
	int memory;

	if (!code.size || linked < code.address || !dso_read(dso, linked, in_file, size))
		return CODE_DIFFERS;
	memory = pid ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (memory < 0)
		return CODE_UNSEEN;
	got = pread(memory, in_memory, size, (off_t)address);
	close(memory);
	if (!got)
		return CODE_UNSEEN;
	return got == (ssize_t)size && !memcmp(in_file, in_memory, size) ? CODE_SAME : CODE_DIFFERS;
}
