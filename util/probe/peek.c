#include "util/probe/peek.h"

#include <errno.h>
#include <string.h>

#include "util/base/text.h"

/* A struct to look in, where it starts, and what is left of the path. */
struct lookup {
	uint32_t id;
	uint32_t start;
	const char *path;
};

enum status peek_open(struct peeker *peeker, struct probe *probe)
{
	*peeker = (struct peeker){ probe, btf__load_vmlinux_btf() };
	if (!peeker->btf)
		return fail_cannot("cannot read the kernel's BTF: %s", strerror(errno));
	return STATUS_OK;
}

void peek_close(struct peeker *peeker)
{
	btf__free(peeker->btf);
}

uint32_t peek_struct_id(const struct peeker *peeker, const char *type)
{
	int id = btf__find_by_name_kind(peeker->btf, type, BTF_KIND_STRUCT);

	return (uint32_t)MAX(id, 0);
}

uint32_t peek_struct_size(const struct peeker *peeker, const char *type)
{
	return btf__type_by_id(peeker->btf, peek_struct_id(peeker, type))->size;
}

bool peek_offset(const struct peeker *peeker, const char *type, const char *path, uint32_t *offset)
{
	const struct btf *btf = peeker->btf;
	VEC(struct lookup) pending = { 0 };
	bool found = false;

	vec_push(&pending, (struct lookup){ peek_struct_id(peeker, type), 0, path });
	while (pending.nr && !found) {
		struct lookup at = pending.items[--pending.nr];
		int id = btf__resolve_type(btf, at.id);
		const struct btf_type *outer = btf__type_by_id(btf, (uint32_t)MAX(id, 0));
		size_t length = strcspn(at.path, ".");

		for (uint32_t i = 0; btf_is_composite(outer) && i < btf_vlen(outer) && !found;
		     i++) {
			const struct btf_member *member = &btf_members(outer)[i];
			const char *name = btf__name_by_offset(btf, member->name_off) ?: "";
			uint32_t start = at.start + btf_member_bit_offset(outer, i) / 8;
			bool same = strncmp(name, at.path, length) == 0 && !name[length];

			found = same && !at.path[length];
			if (found)
				*offset = start;
			else if (same)
				vec_push(&pending, (struct lookup){ member->type, start,
								    at.path + length + 1 });
			else if (!*name)
				vec_push(&pending, (struct lookup){ member->type, start, at.path });
		}
	}
	vec_free(&pending);
	return found;
}

bool peek_enumerator(const struct peeker *peeker, const char *type, const char *name,
		     uint32_t *value)
{
	int id = btf__find_by_name_kind(peeker->btf, type, BTF_KIND_ENUM);
	const struct btf_type *values = btf__type_by_id(peeker->btf, (uint32_t)MAX(id, 0));

	for (uint32_t i = 0; i < btf_vlen(values); i++) {
		const struct btf_enum *item = &btf_enum(values)[i];

		if (text_compare(btf__name_by_offset(peeker->btf, item->name_off), name) == 0) {
			*value = (uint32_t)item->val;
			return true;
		}
	}
	return false;
}

uint64_t peek_word(const struct peeker *peeker, uint64_t address)
{
	uint64_t word;

	return address && probe_peek(peeker->probe, address, &word, sizeof(word)) ? word : 0;
}

uint64_t peek_address(const struct peeker *peeker, uint64_t object, const char *type,
		      const char *path)
{
	uint32_t offset;

	return object && peek_offset(peeker, type, path, &offset) ? object + offset : 0;
}

uint64_t peek_member(const struct peeker *peeker, uint64_t object, const char *type,
		     const char *path)
{
	return peek_word(peeker, peek_address(peeker, object, type, path));
}

uint32_t peek_percpu_section(const struct btf *btf)
{
	int id = btf__find_by_name_kind(btf, ".data..percpu", BTF_KIND_DATASEC);

	return (uint32_t)MAX(id, 0);
}

const struct btf_var_secinfo *peek_percpu_variable(const struct btf *btf, const char *name)
{
	const struct btf_type *section = btf__type_by_id(btf, peek_percpu_section(btf));

	for (uint32_t i = 0; i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *place = &btf_var_secinfos(section)[i];
		const struct btf_type *variable = btf__type_by_id(btf, place->type);

		if (variable && !text_compare(btf__name_by_offset(btf, variable->name_off), name))
			return place;
	}
	return NULL;
}

static bool cpu_of_queue(const struct peeker *peeker, uint64_t queue, uint32_t *cpu)
{
	uint64_t member = peek_address(peeker, queue, "rq", "cpu");

	return member && probe_peek(peeker->probe, member, cpu, sizeof(*cpu));
}

/*
 * The copies of every per-CPU variable are the same distances apart, so one run queue and a
 * variable of the probe's give them all.
 */
uint64_t peek_percpu_distance(const struct peeker *peeker, uint64_t task, const char *name)
{
	const struct btf_var_secinfo *queues = peek_percpu_variable(peeker->btf, "runqueues");
	const struct btf_var_secinfo *wanted = peek_percpu_variable(peeker->btf, name);
	uint64_t fair = peek_member(peeker, task, "task_struct", "se.cfs_rq");
	uint64_t queue = peek_member(peeker, fair, "cfs_rq", "rq"), own;
	uint32_t cpu;

	if (!queues || !wanted || !cpu_of_queue(peeker, queue, &cpu))
		return 0;
	own = probe_locate(peeker->probe, 0, cpu).percpu;
	return own ? queue - queues->offset + wanted->offset - own : 0;
}
