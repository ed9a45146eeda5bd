#include "util/symbol/address_space.h"

#include <string.h>

#include "util/base/clock.h"
#include "util/base/text.h"
#include "util/symbol/moved_code.h"

#define JIT_RETRY_NS (5 * NS_PER_MS)
/* Data lies next to its own file's code, but other files can be mapped into a gap between them. */
#define DATA_NEIGHBOURS 8

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct dso *dso;
	uint64_t bias; /* what loading added to the file's addresses */
	enum {
		BIAS_NOT_SOUGHT,
		BIAS_FOUND,
		BIAS_NONE
	} bias_state;
	bool in_memfd;	 /* either a library or a JIT's output */
	bool is_covered; /* by other memory, which is yet to be compared with the file */
	bool is_foreign; /* and that has turned out to hold something else */
};

struct address_space {
	struct dsos *dsos;
	int pid;
	VEC(struct mapping) mappings; /* sorted, and none overlap */
	struct dso *program;	      /* the first file that it mapped */
	struct dso *jit_map;
	uint64_t jit_retry_at;
	bool is_doubted;
};

struct address_space *address_space_new(struct dsos *dsos, int pid)
{
	struct address_space *space = must_alloc(1, sizeof(*space));

	space->dsos = dsos;
	space->pid = pid;
	return space;
}

struct address_space *address_space_fork(const struct address_space *parent, int pid)
{
	struct address_space *child = address_space_new(parent->dsos, pid);

	child->program = parent->program;
	child->is_doubted = parent->is_doubted;
	vec_for_each(mapping, &parent->mappings) {
		dso_add_mapping(mapping->dso);
		vec_push(&child->mappings, *mapping);
	}
	return child;
}

void address_space_free(struct address_space *space)
{
	if (!space)
		return;
	vec_for_each(mapping, &space->mappings)
		dso_drop_mapping(mapping->dso);
	if (space->jit_map)
		dso_drop_mapping(space->jit_map);
	vec_free(&space->mappings);
	free(space);
}

int address_space_pid(const struct address_space *space)
{
	return space->pid;
}

struct dsos *address_space_dsos(const struct address_space *space)
{
	return space->dsos;
}

void address_space_doubt(struct address_space *space)
{
	space->is_doubted = true;
}

enum missing address_space_excuse(const struct address_space *space)
{
	if (space->is_doubted)
		return MISSING_MAPPINGS;
	return space->program ? MISSING_JIT_MAP : MISSING_PROCESS;
}

uint64_t address_space_end(const struct address_space *space)
{
	return space->mappings.nr ? space->mappings.items[space->mappings.nr - 1].end : 0;
}

/* The index of the first mapping that ends after the address. */
static size_t first_past(const struct address_space *space, uint64_t address)
{
	return vec_partition(&space->mappings, mapping, mapping->end <= address);
}

/* Puts `nr` mappings in the place of those from `first` up to `last`. */
static void splice_mappings(struct address_space *space, size_t first, size_t last,
			    const struct mapping *pieces, size_t nr)
{
	size_t after = space->mappings.nr - last, total = first + nr + after;
	struct mapping *items;

	if (total > space->mappings.capacity) {
		space->mappings.capacity = total * 2;
		space->mappings.items =
			must_resize(space->mappings.items, total * 2, sizeof(*items));
	}
	items = space->mappings.items;
	for (size_t i = 0; i < nr; i++)
		dso_add_mapping(pieces[i].dso);
	for (size_t i = first; i < last; i++)
		dso_drop_mapping(items[i].dso);
	memmove(items + first + nr, items + last, after * sizeof(*items));
	memcpy(items + first, pieces, nr * sizeof(*items));
	space->mappings.nr = total;
}

/* With no DSO, it only unmaps the range. */
static void put_mapping(struct address_space *space, struct mapping mapping)
{
	const struct mapping *items = space->mappings.items;
	uint64_t start = mapping.start, end = mapping.end;
	size_t first = first_past(space, start), last = first, nr = 0;
	struct mapping pieces[3];

	while (last < space->mappings.nr && items[last].start < end)
		last++;
	if (start >= end || (first == last && !mapping.dso))
		return;
	if (first < last && items[first].start < start) {
		pieces[nr] = items[first];
		pieces[nr++].end = start;
	}
	if (mapping.dso)
		pieces[nr++] = mapping;
	if (first < last && items[last - 1].end > end) {
		pieces[nr] = items[last - 1];
		pieces[nr].offset += end - pieces[nr].start;
		pieces[nr++].start = end;
	}
	splice_mappings(space, first, last, pieces, nr);
}

/* Clips each mapping in the range, and keeps it as covered or drops it. */
static void cover(struct address_space *space, uint64_t start, uint64_t end, bool keep_libraries)
{
	for (size_t index;
	     start < end && (index = first_past(space, start)) < space->mappings.nr;) {
		struct mapping part = space->mappings.items[index];

		if (part.start >= end)
			return;
		part.offset += MAX(part.start, start) - part.start;
		part.start = MAX(part.start, start);
		part.end = start = MIN(part.end, end);
		part.is_covered = true;
		part.is_foreign = false;
		part.bias_state = BIAS_NOT_SOUGHT;
		if (!keep_libraries && part.dso != space->program)
			part.dso = NULL;
		put_mapping(space, part);
	}
}

void address_space_cover(struct address_space *space, uint64_t start, uint64_t end)
{
	cover(space, start, end, true);
}

void address_space_unmap(struct address_space *space, uint64_t start, uint64_t end)
{
	cover(space, start, end, false);
}

/* A file that is no ELF file, mapped over one that is, may be a copy of it in hugetlbfs. */
static bool may_be_copy(const struct address_space *space, uint64_t start, uint64_t end,
			struct dso *dso)
{
	size_t index = first_past(space, start);
	const struct mapping *under =
		index < space->mappings.nr ? &space->mappings.items[index] : NULL;

	return under && under->start < end && under->dso != dso &&
	       dso_problem(dso) == MISSING_DAMAGED && !dso_problem(under->dso);
}

void address_space_map(struct address_space *space, uint64_t start, uint64_t end, uint64_t offset,
		       struct dso *dso)
{
	if (dso && may_be_copy(space, start, end, dso)) {
		address_space_cover(space, start, end);
		return;
	}
	if (dso && !space->program && dso_path(dso)[0] != '[')
		space->program = dso;
	put_mapping(space, (struct mapping){
				   .start = start,
				   .end = end,
				   .offset = offset,
				   .dso = dso,
				   .in_memfd = dso && text_starts_with(dso_path(dso), "/memfd:") });
}

/* Nothing else is ever put where a program's own code was, so that needs no proof. */
static bool has_its_code(const struct address_space *space, struct mapping *mapping,
			 uint64_t address)
{
	enum likeness likeness = CODE_DIFFERS;
	uint64_t linked;

	if (!mapping->is_covered)
		return !mapping->is_foreign;
	if (dso_address_of_offset(mapping->dso, address - mapping->start + mapping->offset,
				  &linked))
		likeness = moved_code_compare(space->pid, address, mapping->dso, linked);
	mapping->is_covered = false;
	mapping->is_foreign = likeness == CODE_DIFFERS ||
			      (likeness == CODE_UNSEEN && mapping->dso != space->program);
	return !mapping->is_foreign;
}

/* HotSpot writes its whole map at once, when it is asked to or as it exits. */
static bool runs_hotspot(const struct address_space *space)
{
	vec_for_each(mapping, &space->mappings)
		if (strcmp(basename(dso_path(mapping->dso)), "libjvm.so") == 0)
			return true;
	return false;
}

/* A runtime may start its map at any time, so a miss is not final. */
static struct dso *jit_map(struct address_space *space)
{
	if (!space->jit_map && space->pid && clock_now() >= space->jit_retry_at) {
		space->jit_retry_at = clock_now() + JIT_RETRY_NS;
		space->jit_map = (runs_hotspot(space) ? dsos_await_jit_map :
							dsos_jit_map)(space->dsos, space->pid);
		if (space->jit_map)
			dso_add_mapping(space->jit_map);
	}
	return space->jit_map;
}

static struct place place_to_name(struct dso *dso, uint64_t at)
{
	dso_will_be_named(dso);
	return (struct place){ dso, at };
}

struct place address_space_code(struct address_space *space, uint64_t address)
{
	size_t index = first_past(space, address);

	if (index < space->mappings.nr && space->mappings.items[index].start <= address &&
	    has_its_code(space, &space->mappings.items[index], address)) {
		const struct mapping *mapping = &space->mappings.items[index];
		uint64_t offset = address - mapping->start + mapping->offset, linked;

		if (!mapping->in_memfd || dso_address_of_offset(mapping->dso, offset, &linked) ||
		    !jit_map(space))
			return place_to_name(mapping->dso, offset);
	}
	if (address < SMALLEST_PAGE || address > INT64_MAX || !jit_map(space))
		return (struct place){ 0 };
	return place_to_name(space->jit_map, address);
}

static void find_bias(const struct address_space *space, struct mapping *mapping)
{
	uint64_t offset = mapping->offset, linked, address;

	mapping->bias_state = BIAS_NONE;
	if (!dso_code_in(mapping->dso, &offset, mapping->end - mapping->start, &linked))
		return;
	address = mapping->start + (offset - mapping->offset);
	mapping->bias = address - linked;
	if (has_its_code(space, mapping, address))
		mapping->bias_state = BIAS_FOUND;
}

struct place address_space_data(struct address_space *space, uint64_t address)
{
	size_t next = first_past(space, address);

	/* Looking no further saves parsing every file of the process for each lock on the heap. */
	for (size_t i = MIN(next + 1, space->mappings.nr); i && i + DATA_NEIGHBOURS > next; i--) {
		struct mapping *mapping = &space->mappings.items[i - 1];

		if (mapping->bias_state == BIAS_NOT_SOUGHT)
			find_bias(space, mapping);
		if (mapping->bias_state == BIAS_FOUND &&
		    dso_has_address(mapping->dso, address - mapping->bias))
			return (struct place){ mapping->dso, address - mapping->bias };
	}
	return (struct place){ 0 };
}
