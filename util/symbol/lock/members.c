#include "util/symbol/lock/members.h"

#include <string.h>

#include "util/base/text.h"
#include "util/profile/types.h"

#define MAX_DEPTH  64
#define MAX_FIELDS 4

/* A place on the way down from the outermost type. */
struct descent {
	uint32_t id;
	uint64_t offset;
	unsigned int depth;
	bool in_wrapper;		/* the name is complete */
	const char *fields[MAX_FIELDS]; /* since the last struct with a name */
	size_t nr_fields;
	struct lock_member member;
};

struct descents {
	VEC_MEMBERS(struct descent);
};

static bool is_lock_struct(const char *name)
{
	array_for_each(type, lock_types)
		if (type->kernel_struct && strcmp(type->kernel_struct, name) == 0)
			return true;
	return false;
}

/* A lock, or a building block that would tell nobody which lock this is. */
static bool is_wrapper(const char *type_name)
{
	static const char *const wrappers[] = {
		"raw_spinlock",
		"spinlock",
		"rwlock",
		"rwlock_t",
		"seqlock",
		"seqlock_t",
		"rt_mutex",
		"ww_mutex",
		"lockref",
		"wait_queue_head",
		"swait_queue_head",
		"completion",
		"xarray",
		"maple_tree",
		"idr",
		"ida",
		"percpu_counter",
		"sk_buff_head",
		"ratelimit_state",
		"local_lock_t",
		"rcu_sync",
		"local_trylock_t",
		"klist",
		"fprop_local_percpu",
		"blocking_notifier_head",
	};

	array_for_each(wrapper, wrappers)
		if (strcmp(*wrapper, type_name) == 0)
			return true;
	return is_lock_struct(type_name);
}

static const char *name_at(const struct btf *btf, uint32_t offset)
{
	return btf__name_by_offset(btf, offset) ?: "";
}

static void add_found(const struct descent *at, struct lock_members *found)
{
	struct lock_member member = at->member;

	if (!at->nr_fields)
		return;
	if (member.nr_structs)
		member.name = must_strdup(member.structs[member.nr_structs - 1]);
	for (size_t i = 0; i < at->nr_fields; i++)
		text_append(&member.name, ".", at->fields[i]);
	vec_push(found, member);
}

/* Goes on into a part of a type, if the offset is in it. */
static void enter(const struct btf *btf, struct descent at, const char *field, uint32_t id,
		  uint64_t start, struct descents *pending)
{
	int64_t size = btf__resolve_size(btf, id);

	if (size <= 0 || at.offset - start >= (uint64_t)size)
		return;
	if (*field && !at.in_wrapper) {
		if (at.nr_fields == MAX_FIELDS)
			return;
		at.fields[at.nr_fields++] = field;
	}
	at.id = id;
	at.offset -= start;
	vec_push(pending, at);
}

static void enter_members(const struct btf *btf, struct descent at, const struct btf_type *type,
			  struct descents *pending)
{
	const char *name = name_at(btf, type->name_off);
	const struct btf_member *members = btf_members(type);

	if (*name && !at.in_wrapper) {
		if (at.member.nr_structs == MAX_NESTING)
			return;
		at.member.structs[at.member.nr_structs++] = name;
		at.nr_fields = 0;
	}
	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		uint32_t start = btf_member_bit_offset(type, i) / 8;

		if (start <= at.offset)
			enter(btf, at, name_at(btf, members[i].name_off), members[i].type, start,
			      pending);
	}
}

static void enter_variables(const struct btf *btf, struct descent at,
			    const struct btf_type *section, struct descents *pending)
{
	const struct btf_var_secinfo *places = btf_var_secinfos(section);

	for (uint32_t i = 0; i < btf_vlen(section); i++) {
		const struct btf_type *variable = btf__type_by_id(btf, places[i].type);

		if (variable)
			enter(btf, at, name_at(btf, variable->name_off), variable->type,
			      places[i].offset, pending);
	}
}

static void step(const struct btf *btf, struct descent at, const char *wanted,
		 struct descents *pending, struct lock_members *found)
{
	const struct btf_type *type = btf__type_by_id(btf, at.id);
	const char *name = type ? name_at(btf, type->name_off) : "";
	int64_t size;

	if (!type || ++at.depth > MAX_DEPTH)
		return;
	at.in_wrapper = at.in_wrapper || (*name && is_wrapper(name));
	if (btf_is_composite(type) && !at.offset && strcmp(name, wanted) == 0) {
		add_found(&at, found);
	} else if (btf_is_composite(type)) {
		enter_members(btf, at, type, pending);
	} else if (btf_is_datasec(type)) {
		enter_variables(btf, at, type, pending);
	} else if (btf_is_array(type)) {
		size = btf__resolve_size(btf, btf_array(type)->type);
		if (size > 0)
			enter(btf, at, "", btf_array(type)->type,
			      at.offset - at.offset % (uint64_t)size, pending);
	} else if (btf_is_typedef(type) || btf_is_mod(type)) {
		enter(btf, at, "", type->type, 0, pending);
	}
}

void lock_members_at(const struct btf *btf, uint32_t id, uint64_t offset, enum lock_type type,
		     struct lock_members *found)
{
	const char *wanted = type < NR_LOCK_TYPES ? lock_types[type].kernel_struct : NULL;
	struct descents pending = { 0 };

	if (wanted)
		vec_push(&pending, (struct descent){ .id = id, .offset = offset });
	while (pending.nr)
		step(btf, pending.items[--pending.nr], wanted, &pending, found);
	vec_free(&pending);
}

void lock_members_free(struct lock_members *members)
{
	vec_for_each(member, members)
		free(member->name);
	vec_free(members);
}

/* Every lock has a spinlock in it, and that is aligned as an int is. */
static bool is_named_in(const struct btf *btf, uint32_t id, uint64_t start, uint64_t size,
			const char *name)
{
	struct lock_members found = { 0 };
	bool exists = false;

	for (uint64_t offset = start; offset < start + size && !exists; offset += sizeof(int)) {
		lock_members_at(btf, id, offset, LOCK_SPINLOCK, &found);
		vec_for_each(member, &found)
			exists |= strcmp(member->name, name) == 0;
		lock_members_free(&found);
	}
	return exists;
}

bool lock_member_exists(const struct btf *btf, uint32_t id, const char *name)
{
	return is_named_in(btf, id, 0, btf__type_by_id(btf, id)->size, name);
}

bool lock_variable_exists(const struct btf *btf, uint32_t section, const char *name)
{
	const struct btf_type *type = btf__type_by_id(btf, section);
	const struct btf_var_secinfo *places = btf_var_secinfos(type);
	size_t length = strcspn(name, ".");

	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		const struct btf_type *variable = btf__type_by_id(btf, places[i].type);
		const char *own = variable ? name_at(btf, variable->name_off) : "";

		if (strncmp(own, name, length) == 0 && !own[length] &&
		    is_named_in(btf, section, places[i].offset, places[i].size, name))
			return true;
	}
	return false;
}
