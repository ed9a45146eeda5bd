#include "util/probe/delayer.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "util/probe/support.h"

/* As in probe.c. */
#ifdef __clang_analyzer__
#define bpf_object__destroy_skeleton(skeleton) free(skeleton)
#endif
#include "delay.skel.h"

static int share_tables(struct bpf_object *object, const struct probe *tracer)
{
	struct bpf_map *map;
	int error = 0;

	bpf_object__for_each_map(map, object) {
		int fd = bpf_object__find_map_fd_by_name(tracer->object, bpf_map__name(map));

		if (fd >= 0)
			error = error ?: bpf_map__reuse_fd(map, fd);
	}
	return error;
}

static int load(struct delayer *delayer, const struct probe *tracer)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "lockstat_delay");
	size_t size;
	const void *image = delay_bpf__elf_bytes(&size);
	void *mapped;
	int error;

	delayer->object = bpf_object__open_mem(image, size, &options);
	if (!delayer->object)
		return -errno;
	error = share_tables(delayer->object, tracer) ?: bpf_object__load(delayer->object);
	if (error)
		return error;
	mapped = mmap(NULL, sizeof(*delayer->table), PROT_READ | PROT_WRITE, MAP_SHARED,
		      bpf_object__find_map_fd_by_name(delayer->object, ".data.delays"), 0);
	if (mapped == MAP_FAILED)
		return -errno;
	delayer->table = mapped;
	return 0;
}

enum status delayer_start(struct delayer *delayer, const struct probe *tracer,
			  const struct delay_table *table)
{
	int error = load(delayer, tracer);

	if (error || !delayer->table)
		return support_explain("load", -error);
	*delayer->table = *table;
	delayer->link =
		bpf_program__attach(bpf_object__find_program_by_name(delayer->object, "ls_delay"));
	return delayer->link ? STATUS_OK : support_explain("attach", errno);
}

void delayer_stop(struct delayer *delayer)
{
	bpf_link__destroy(delayer->link);
	if (delayer->table)
		munmap(delayer->table, sizeof(*delayer->table));
	bpf_object__close(delayer->object);
	*delayer = (struct delayer){ 0 };
}
