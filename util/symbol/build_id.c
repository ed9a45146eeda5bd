#include "util/symbol/build_id.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <string.h>

#include "util/base/alloc.h"
#include "util/base/file.h"

#define NOTES_MAX_BYTES 65536

struct build_id build_id_of_bytes(const unsigned char *bytes, size_t size)
{
	struct build_id id = { "" };

	for (size_t i = 0; i < size && size <= BUILD_ID_MAX; i++)
		snprintf(id.text + 2 * i, 3, "%02x", bytes[i]);
	return id;
}

struct build_id build_id_of_elf(Elf *elf)
{
	const void *bytes = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	return build_id_of_bytes(bytes, size > 0 ? (size_t)size : 0);
}

static size_t padded(uint32_t size)
{
	return ((size_t)size + 3) & ~(size_t)3;
}

struct build_id build_id_of_running_kernel(void)
{
	size_t size = 0;
	AUTO_FREE char *notes = file_read("/sys/kernel/notes", NOTES_MAX_BYTES, &size);
	Elf64_Nhdr note;

	for (size_t at = 0; notes && at + sizeof(note) <= size;) {
		size_t name = at + sizeof(note), value;

		memcpy(&note, notes + at, sizeof(note));
		value = name + padded(note.n_namesz);
		at = value + padded(note.n_descsz);
		if (at <= size && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(notes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0)
			return build_id_of_bytes((unsigned char *)notes + value, note.n_descsz);
	}
	return build_id_of_bytes(NULL, 0);
}
