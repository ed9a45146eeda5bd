/* perf.data. An input is a byte that picks the question, then a file. */
#include "tests/fuzz/support.h"

#include <unistd.h>

#include "tools/options/trace_options.h"
#include "util/base/file.h"
#include "util/perfdata/perfdata.h"
#include "util/symbol/dso/files.h"

REPLACE(struct file *, files_get_mapped, struct files *files UNUSED,
	const struct mapped_file *mapped)
{
	touch_text(mapped->path);
	return NULL;
}

REPLACE(struct file *, files_get_path, struct files *files UNUSED, const char *path, int pid UNUSED)
{
	touch_text(path);
	return NULL;
}

/* Every kallsyms file is that of the seeds' kernel. */
REPLACE(char *, file_read, const char *path, size_t limit UNUSED, size_t *size)
{
	static const char symbols[] = "ffffffff81000000 T _text\n"
				      "ffffffff81200000 t read_pipe\n"
				      "ffffffff81f00000 T __sched_text_start\n"
				      "ffffffff81f02000 T __sched_text_end\n"
				      "ffffffff81f02000 T __lock_text_start\n"
				      "ffffffff81f03000 T __lock_text_end\n"
				      "ffffffff82000000 T _etext\n"
				      "ffffffffc0000000 t module_read\t[some_fs]\n";

	touch_text(path);
	if (size)
		*size = sizeof(symbols) - 1;
	return must_strdup(symbols);
}

static struct request request_of(uint8_t choice)
{
	static const char *const keys[] = { "caller", "task,process,addr", "ucaller,task",
					    "cgroup,type" };
	struct request request = trace_options_defaults();

	expect(keys_parse(keys[choice % ARRAY_SIZE(keys)], &request.keys) == STATUS_OK);
	if (choice & 4)
		request.max_entries = 1;
	if (choice & 8)
		strings_add(&request.scope.comms, "waiter");
	if (choice & 16)
		request.kallsyms = "kallsyms";
	if (choice & 32)
		strings_add(&request.scope.cgroups, "/jobs");
	return request;
}

void fuzz_one(struct input input)
{
	struct request request = request_of(take_byte(&input));
	struct memory_file file = memory_file_new(input);
	char start[PERFDATA_MAGIC_BYTES];
	struct profile *profile = NULL;

	if (lseek(file.fd, 0, SEEK_SET) == 0 &&
	    read(file.fd, start, sizeof(start)) == sizeof(start) &&
	    perfdata_recognise(start, sizeof(start)) &&
	    perfdata_read("it", file.fd, start, &request, &profile) == STATUS_OK)
		print_every_format(profile);
	profile_free(profile);
	memory_file_free(&file);
	request_free(&request);
}

void fuzz_seeds(void)
{
	static const char *const forms[] = { "file", "pipe", "compressed", "copied-stacks" };

	for (uint8_t choice = 0; choice < 4; choice++) {
		array_for_each(form, forms) {
			AUTO_FREE char *path = must_format("tests/fuzz/recordings/%s", *form);

			seed_add(&choice, 1);
			seed_add_built(path);
			seed_end();
		}
	}
}
