#include "tests/unit/dso_support.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "util/base/file.h"
#include "util/base/parse.h"

void shell(const char *format, ...)
{
	AUTO_FREE char *command = NULL;
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vasprintf(&command, format, arguments);
	va_end(arguments);
	ck_assert_int_ge(length, 0);
	ck_assert_msg(system(command) == 0, "failed: %s", command);
}

void write_text(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	ck_assert_ptr_nonnull(file);
	ck_assert_int_ge(fputs(text, file), 0);
	ck_assert_int_eq(fclose(file), 0);
}

void build_sample(const char *output, const char *flags)
{
	write_text("sample.c", "int table[64];\n"
			       "int first(int n) { return table[n]; }\n"
			       "static int hidden(int n) { return table[n] * 3; }\n"
			       "int last(int n) { return hidden(n) + 1; }\n"
			       "int main(void) { return 0; }\n");
	shell("cc -O0 -Wl,--build-id %s -o %s sample.c", flags, output);
}

uint64_t nm_address(const char *path, const char *symbol)
{
	AUTO_FREE char *text = NULL;
	uint64_t address = 0;

	shell("nm %s | awk '$3 == \"%s\" { print $1 }' > address", path, symbol);
	text = file_read_line("address");
	ck_assert_msg(text && parse_hex(text, &address), "%s has no %s", path, symbol);
	return address;
}

struct mapped_file mapping_of(const char *path)
{
	static char full[PATH_MAX];
	struct stat status;

	ck_assert_ptr_nonnull(realpath(path, full));
	ck_assert_int_eq(stat(full, &status), 0);
	return (struct mapped_file){ .path = full,
				     .device = status.st_dev,
				     .inode = status.st_ino,
				     .size = (uint64_t)status.st_size };
}

struct dso *dso_of(struct dsos *dsos, const char *path)
{
	struct mapped_file mapping = mapping_of(path);

	return dsos_get(dsos, &mapping);
}

const char *name_at(struct dso *dso, uint64_t address)
{
	return dso_function_at(dso, address).name ?: "none";
}
