#include "util/arch/x86/orc.h"

#include "util/base/text.h"
#include "util/probe/peek.h"

/* Sorted code addresses, each as a 32-bit distance from where it is stored, and their entries. */
struct orc_table {
	const char *module;
	uint64_t addresses;
	uint64_t entries;
	uint32_t nr;
};

struct orc {
	struct probe *probe;
	const struct ksyms *ksyms;
	VEC(struct orc_table) tables; /* the kernel's own first */
	struct btf *btf;	      /* loaded for the first module */
};

struct orc *orc_new(struct probe *probe, const struct ksyms *ksyms)
{
	uint64_t start = ksyms_address_of(ksyms, "__start_orc_unwind_ip", NULL);
	uint64_t end = ksyms_address_of(ksyms, "__stop_orc_unwind_ip", NULL);
	uint64_t entries = ksyms_address_of(ksyms, "__start_orc_unwind", NULL);
	uint64_t size = ksyms_address_of(ksyms, "__stop_orc_unwind", NULL) - entries;
	uint32_t nr = (uint32_t)((end - start) / sizeof(int32_t));
	struct orc *orc;

	if (!start || !nr || size != nr * sizeof(struct orc_entry))
		return NULL;
	orc = must_alloc(1, sizeof(*orc));
	orc->probe = probe;
	orc->ksyms = ksyms;
	vec_push(&orc->tables, (struct orc_table){ NULL, start, entries, nr });
	return orc;
}

void orc_free(struct orc *orc)
{
	if (!orc)
		return;
	btf__free(orc->btf);
	vec_free(&orc->tables);
	free(orc);
}

static bool read_module_field(struct orc *orc, uint64_t module, const char *member, void *value,
			      size_t size)
{
	uint64_t address =
		peek_address(&(struct peeker){ orc->probe, orc->btf }, module, "module", member);

	return address && probe_peek(orc->probe, address, value, size);
}

/* An empty table if the module's cannot be found, as without CONFIG_KALLSYMS_ALL. */
static struct orc_table read_module_table(struct orc *orc, const char *name)
{
	uint64_t module = ksyms_address_of(orc->ksyms, "__this_module", name);
	struct orc_table table = { .module = name };

	if (module && !orc->btf)
		orc->btf = btf__load_vmlinux_btf();
	if (module && orc->btf &&
	    read_module_field(orc, module, "arch.orc_unwind_ip", &table.addresses,
			      sizeof(uint64_t)) &&
	    read_module_field(orc, module, "arch.orc_unwind", &table.entries, sizeof(uint64_t)) &&
	    read_module_field(orc, module, "arch.num_orcs", &table.nr, sizeof(table.nr)))
		return table;
	return (struct orc_table){ .module = name };
}

static struct orc_table table_of(struct orc *orc, const char *module)
{
	vec_for_each(table, &orc->tables)
		if (text_compare(table->module, module) == 0)
			return *table;
	vec_push(&orc->tables, read_module_table(orc, module));
	return orc->tables.items[orc->tables.nr - 1];
}

bool orc_entry_at(struct orc *orc, uint64_t return_address, struct orc_entry *entry)
{
	uint64_t call = return_address - 1;
	const struct ksym *function = ksyms_function_at(orc->ksyms, call);
	struct orc_table table =
		function ? table_of(orc, function->module) : (struct orc_table){ 0 };
	uint32_t low = 0, high = table.nr;

	/* An entry holds from its address up to the next one. */
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		uint64_t place = table.addresses + middle * sizeof(int32_t);
		int32_t distance;

		if (!probe_peek(orc->probe, place, &distance, sizeof(distance)))
			return false;
		if (place + (uint64_t)(int64_t)distance <= call)
			low = middle + 1;
		else
			high = middle;
	}
	return low && probe_peek(orc->probe, table.entries + (low - 1) * sizeof(*entry), entry,
				 sizeof(*entry));
}

static const struct {
	unsigned int stack_pointer, frame_pointer, previous_stack_pointer, call, kind_mask;
} encodings[ORC_ENCODINGS] = { { 5, 4, 1, 0, 3 }, { 5, 4, 1, 2, 7 }, { 3, 4, 8, 2, 7 } };

bool orc_holds_registers(struct orc_entry entry, unsigned int encoding)
{
	const typeof(*encodings) *codes = &encodings[encoding];

	return (entry.bits >> 8 & codes->kind_mask) == codes->call + 1 &&
	       (entry.bits & 0xfU) == codes->stack_pointer;
}

uint32_t orc_step(struct orc_entry entry, unsigned int encoding)
{
	const typeof(*encodings) *codes = &encodings[encoding];
	unsigned int sp_base = entry.bits & 0xfU, bp_base = entry.bits >> 4 & 0xfU;
	bool by_pointer = sp_base == codes->frame_pointer;
	/* The offsets are to the caller's stack pointer, one word above the return address. */
	int words = entry.sp_offset / 8 - by_pointer;
	int saved = bp_base ? -entry.bp_offset / 8 - 1 : 0;

	if (entry.bits >> 8 != codes->call || (!by_pointer && sp_base != codes->stack_pointer) ||
	    entry.sp_offset % 8 || words <= 0 || words != STEP_WORDS(words))
		return 0;
	if (bp_base && (bp_base != codes->previous_stack_pointer || entry.bp_offset % 8 ||
			saved <= 0 || saved != STEP_SAVED(STEP(0, saved))))
		return 0;
	return (uint32_t)(STEP(words, saved) | (by_pointer ? STEP_BY_POINTER : 0));
}
