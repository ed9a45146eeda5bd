#include "util/live/kernel/regions.h"

#define MAX_ZONES 8192 /* on all nodes together */

/* Spares the probe from looking for the origin of a run queue's lock. */
static void list_run_queue(struct probe *probe, uint64_t lock)
{
	probe->layout->run_queues[run_queue_cell(lock)] = lock;
}

/* A run queue says which CPU it is for, and that proves each result. */
bool regions_add_percpu(const struct peeker *peeker, uint64_t task, struct lock_places *places)
{
	const struct btf_var_secinfo *queues = peek_percpu_variable(peeker->btf, "runqueues");
	uint64_t distance = peek_percpu_distance(peeker, task, "runqueues");
	uint32_t id = peek_percpu_section(peeker->btf),
		 size = btf__type_by_id(peeker->btf, id)->size;
	size_t before = places->regions.nr;
	uint32_t member, said, lock = 0;
	bool knows_lock = peek_offset(peeker, "rq", "__lock", &lock);

	if (!queues || !distance || !peek_offset(peeker, "rq", "cpu", &member))
		return false;
	for (uint32_t cpu = 0; cpu < peeker->probe->config.nr_cpus; cpu++) {
		uint64_t own = probe_locate(peeker->probe, 0, cpu).percpu, queue = own + distance;

		if (!own || !probe_peek(peeker->probe, queue + member, &said, sizeof(said)) ||
		    said != cpu)
			continue;
		vec_push(&places->regions, (struct region){ queue - queues->offset, size, id });
		if (knows_lock)
			list_run_queue(peeker->probe, queue + lock);
	}
	return places->regions.nr > before;
}

/* The first node's pglist_data, by a symbol or else through lockstat's memory cgroup. */
static uint64_t find_first_node(const struct peeker *peeker, uint64_t task,
				const struct ksyms *ksyms)
{
	uint64_t at = peek_word(peeker, ksyms_address_of(ksyms, "node_data", NULL));
	uint32_t memory;

	at = at ?: ksyms_address_of(ksyms, "contig_page_data", NULL);
	if (at || !peek_enumerator(peeker, "cgroup_subsys_id", "memory_cgrp_id", &memory))
		return at;
	at = peek_member(peeker, task, "task_struct", "cgroups");
	at = peek_address(peeker, at, "css_set", "subsys");
	at = at ? peek_word(peeker, at + memory * sizeof(uint64_t)) : 0;
	/* The state that cgroups share comes first in a mem_cgroup. */
	at = peek_member(peeker, at, "mem_cgroup", "nodeinfo");
	return peek_member(peeker, at, "mem_cgroup_per_node", "lruvec.pgdat");
}

/* Each node lists the zones of all, to fall back on, and each zone lies inside its own node. */
bool regions_add_nodes(const struct peeker *peeker, uint64_t task, const struct ksyms *ksyms,
		       struct lock_places *places)
{
	uint64_t list = peek_address(peeker, find_first_node(peeker, task, ksyms), "pglist_data",
				     "node_zonelists");
	struct region node = { .size = peek_struct_size(peeker, "pglist_data"),
			       .type_id = peek_struct_id(peeker, "pglist_data") };
	uint64_t stride = peek_struct_size(peeker, "zoneref");
	uint32_t member;

	if (!list || !stride || !peek_offset(peeker, "zone", "zone_pgdat", &member))
		return false;
	for (uint64_t i = 0; i < MAX_ZONES; i++) {
		uint64_t zone = peek_word(peeker, list + i * stride);
		uint64_t start = zone ? peek_word(peeker, zone + member) : 0;

		if (!start || zone - start >= node.size)
			break;
		if (start == node.start)
			continue;
		node.start = start;
		vec_push(&places->regions, node);
	}
	return node.start;
}
