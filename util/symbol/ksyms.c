#include "util/symbol/ksyms.h"

#include <string.h>

#include "util/base/macros.h"
#include "util/base/text.h"

#define STORAGE_BLOCK (64 * KIB)
/* A wider gap is between sections, such as the per-CPU one and the rest. */
#define LARGEST_VARIABLE (64U << 20)

struct ksyms *ksyms_new(void)
{
	return must_alloc(1, sizeof(struct ksyms));
}

void ksyms_clear(struct ksyms *ksyms)
{
	vec_free(&ksyms->symbols);
	strings_free(&ksyms->storage);
	memset(ksyms, 0, sizeof(*ksyms));
}

void ksyms_free(struct ksyms *ksyms)
{
	if (ksyms)
		ksyms_clear(ksyms);
	free(ksyms);
}

static const char *keep_text(struct ksyms *ksyms, const char *text)
{
	size_t size = strlen(text) + 1;

	if (size > ksyms->spare_bytes) {
		ksyms->spare_bytes = MAX(size, STORAGE_BLOCK);
		ksyms->spare = must_alloc(ksyms->spare_bytes, 1);
		vec_push(&ksyms->storage, ksyms->spare);
	}
	ksyms->spare += size;
	ksyms->spare_bytes -= size;
	return memcpy(ksyms->spare - size, text, size);
}

static bool is_padding(const struct ksym *symbol)
{
	return text_starts_with(symbol->name, "__pfx_") || text_starts_with(symbol->name, "__cfi_");
}

/*
 * The padding before a function, which is half of some kernels' symbols, only ends the function
 * before. Returns whether that was the last one added, as it is for the kernel's own.
 */
static bool end_last_function(struct ksyms *ksyms, uint64_t end)
{
	struct ksym *symbols = ksyms->symbols.items;
	size_t nr = ksyms->symbols.nr, i = nr;

	while (i && symbols[i - 1].start == symbols[nr - 1].start && symbols[i - 1].start < end &&
	       symbols[i - 1].is_code && !symbols[i - 1].module && !symbols[i - 1].end)
		symbols[--i].end = end;
	return i < nr;
}

void ksyms_add(struct ksyms *ksyms, struct ksym symbol)
{
	const char *last_module =
		ksyms_empty(ksyms) ? NULL : ksyms->symbols.items[ksyms->symbols.nr - 1].module;

	if (!symbol.module && is_padding(&symbol) && end_last_function(ksyms, symbol.start))
		return;
	symbol.name = keep_text(ksyms, symbol.name);
	if (symbol.module)
		symbol.module = text_compare(symbol.module, last_module) == 0 ?
					last_module :
					keep_text(ksyms, symbol.module);
	vec_push(&ksyms->symbols, symbol);
}

void ksyms_relocate(struct ksyms *ksyms, uint64_t offset)
{
	vec_keep(&ksyms->symbols, symbol, !symbol->module);
	vec_for_each(symbol, &ksyms->symbols) {
		symbol->start += offset;
		symbol->end += symbol->end ? offset : 0;
	}
}

static bool is_named_like_edge(const struct ksym *symbol)
{
	return text_starts_with(symbol->name, "__start_") ||
	       text_starts_with(symbol->name, "__stop_") ||
	       text_starts_with(symbol->name, "__end_");
}

/*
 * Symbols that end what comes before them but name nothing: the edges of sections, the padding
 * before functions, and generated code, which comes and goes without kallsyms giving its size.
 */
static bool is_marker(const struct ksym *symbol)
{
	static const char *const suffixes[] = { "_start", "_end", "_begin", "_stop" };
	static const char *const names[] = { "_text",  "_stext", "_etext",     "_sinittext",
					     "_sdata", "_edata", "_einittext", "_end" };
	const char *name = symbol->name;

	if (symbol->module && (strcmp(symbol->module, "[bpf]") == 0 ||
			       text_starts_with(symbol->module, "[__builtin__")))
		return true;
	if (name[0] != '_')
		return false;
	if (is_padding(symbol))
		return true;
	array_for_each(marker, names)
		if (strcmp(name, *marker) == 0)
			return true;
	/* There are functions such as __start_tty and __sb_start, so code needs more than that. */
	if (!symbol->is_code && is_named_like_edge(symbol))
		return true;
	array_for_each(suffix, suffixes)
		if (text_ends_with(name, *suffix) && (!symbol->is_code || strstr(name, "text_")))
			return name[1] == '_';
	return false;
}

static int compare_symbols(const void *left, const void *right)
{
	const struct ksym *a = left, *b = right;

	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	if (is_marker(a) != is_marker(b))
		return is_marker(a) ? 1 : -1;
	if (is_named_like_edge(a) != is_named_like_edge(b))
		return is_named_like_edge(a) ? 1 : -1;
	if (a->is_global != b->is_global)
		return a->is_global ? -1 : 1;
	return COMPARE(strlen(a->name), strlen(b->name)) ?: strcmp(a->name, b->name);
}

/* kallsyms lists the kernel's own symbols in order, so only the rest and aliases need sorting. */
static void sort_symbols(struct ksym *symbols, size_t nr)
{
	uint64_t lowest = UINT64_MAX;
	size_t first = 0, in_place = nr;

	for (size_t i = nr; i--; lowest = MIN(lowest, symbols[i].start))
		if (symbols[i].start > lowest)
			in_place = i;
	if (in_place < nr)
		qsort(symbols + in_place, nr - in_place, sizeof(*symbols), compare_symbols);
	for (size_t i = 1; i <= nr; i++) {
		if (i < nr && symbols[i].start == symbols[first].start)
			continue;
		if (i - first > 1)
			qsort(symbols + first, i - first, sizeof(*symbols), compare_symbols);
		first = i;
	}
}

/*
 * A function, or a variable of the kernel's own, runs up to the next symbol. A module is in pieces,
 * so its last function and its variables are only known to fill their pages.
 */
static void infer_ends(struct ksym *symbols, size_t nr)
{
	const struct ksym *next = NULL;

	for (size_t i = nr; i--;) {
		struct ksym *symbol = &symbols[i];
		uint64_t page_end = (symbol->start | (SMALLEST_PAGE - 1)) + 1;

		if (i + 1 < nr && symbols[i + 1].start > symbol->start)
			next = &symbols[i + 1];
		if (symbol->end)
			continue;
		if (next && text_compare(next->module, symbol->module) == 0 &&
		    (next->is_code || (!symbol->is_code && !symbol->module &&
				       next->start - symbol->start <= LARGEST_VARIABLE)))
			symbol->end = next->start;
		else
			symbol->end = next ? MIN(next->start, page_end) : page_end;
	}
}

/* Some kernels, such as Debian's 7.2, list the variables of their .data section as code. */
static void tell_data_from_code(struct ksyms *ksyms)
{
	uint64_t start = ksyms_address_of(ksyms, "_sdata", NULL);
	uint64_t end = start ? ksyms_address_of(ksyms, "_edata", NULL) : 0;

	vec_for_each(symbol, &ksyms->symbols)
		if (symbol->start >= start && symbol->start < end)
			symbol->is_code = false;
}

const char *ksyms_finish(struct ksyms *ksyms)
{
	const struct {
		const char *name;
		uint64_t *address;
	} markers[] = {
		{ "__sched_text_start", &ksyms->lock_text[0].start },
		{ "__sched_text_end", &ksyms->lock_text[0].end },
		{ "__lock_text_start", &ksyms->lock_text[1].start },
		{ "__lock_text_end", &ksyms->lock_text[1].end },
	};

	tell_data_from_code(ksyms);
	sort_symbols(ksyms->symbols.items, ksyms->symbols.nr);
	infer_ends(ksyms->symbols.items, ksyms->symbols.nr);
	ksyms->has_variables = ksyms_address_of(ksyms, "init_task", NULL);
	array_for_each(marker, markers) {
		*marker->address = ksyms_address_of(ksyms, marker->name, NULL);
		if (!*marker->address)
			return marker->name;
	}
	return NULL;
}

/* How many symbols start at or before the address. */
static size_t count_up_to(const struct ksyms *ksyms, uint64_t address)
{
	return vec_partition(&ksyms->symbols, symbol, symbol->start <= address);
}

/* The best of the symbols that start last at or before the address, if it names anything. */
static const struct ksym *symbol_before(const struct ksyms *ksyms, uint64_t address)
{
	const struct ksym *symbols = ksyms->symbols.items;
	size_t best = count_up_to(ksyms, address);

	if (!best--)
		return NULL;
	while (best && symbols[best - 1].start == symbols[best].start)
		best--;
	return symbols[best].disputed || is_marker(&symbols[best]) ? NULL : &symbols[best];
}

/* The first symbol that ends after the address. */
static struct ksym *first_past(const struct ksyms *ksyms, uint64_t address)
{
	size_t next = count_up_to(ksyms, address);

	while (next && ksyms->symbols.items[next - 1].end > address)
		next--;
	return &ksyms->symbols.items[next];
}

/* Returns whether the table already has the symbol. Otherwise unnames it and what it overlaps. */
static bool reconcile(const struct ksyms *ksyms, struct ksym *later)
{
	struct ksym *first = first_past(ksyms, later->start);
	const struct ksym *end = ksyms->symbols.items + ksyms->symbols.nr;

	for (const struct ksym *old = first; old < end && old->start <= later->start; old++)
		if (old->start == later->start && strcmp(old->name, later->name) == 0 &&
		    text_compare(old->module, later->module) == 0)
			return true;
	if (is_marker(later))
		return false;
	for (struct ksym *old = first; old < end && old->start < later->end; old++)
		if (old->module && !is_marker(old))
			old->disputed = later->disputed = true;
	return false;
}

void ksyms_update_modules(struct ksyms *ksyms, struct ksyms *later)
{
	sort_symbols(later->symbols.items, later->symbols.nr);
	infer_ends(later->symbols.items, later->symbols.nr);
	vec_keep(&later->symbols, symbol, !reconcile(ksyms, symbol));
	vec_for_each(symbol, &later->symbols)
		ksyms_add(ksyms, *symbol);
	sort_symbols(ksyms->symbols.items, ksyms->symbols.nr);
	ksyms_free(later);
}

const struct ksym *ksyms_function_at(const struct ksyms *ksyms, uint64_t address)
{
	const struct ksym *symbol = symbol_before(ksyms, address);

	return symbol && symbol->is_code && address < symbol->end ? symbol : NULL;
}

const struct ksym *ksyms_variable_at(const struct ksyms *ksyms, uint64_t address)
{
	const struct ksym *symbol = symbol_before(ksyms, address);

	return symbol && !symbol->is_code && symbol->start == address ? symbol : NULL;
}

const struct ksym *ksyms_variable_around(const struct ksyms *ksyms, uint64_t address)
{
	const struct ksym *symbol = symbol_before(ksyms, address);

	if (!ksyms->has_variables)
		return ksyms_variable_at(ksyms, address);
	return symbol && !symbol->is_code && address < symbol->end ? symbol : NULL;
}

uint64_t ksyms_address_of(const struct ksyms *ksyms, const char *name, const char *module)
{
	vec_for_each(symbol, &ksyms->symbols)
		if (*symbol->name == *name && strcmp(symbol->name, name) == 0 &&
		    text_compare(symbol->module, module) == 0)
			return symbol->start;
	return 0;
}

bool ksyms_is_lock_code(const struct ksyms *ksyms, uint64_t address)
{
	/* Lock functions' helpers that some kernels and compilers leave outside those sections. */
	static const char *const strays[] = {
		"do_raw_spin_lock",
		"do_raw_read_lock",
		"do_raw_write_lock",
		"__down_read_common",
		"__down_write_common",
		"__down_write",
		"down_read_nested", /* these are lockdep's */
		"down_read_killable_nested",
		"down_read_non_owner",
		"down_write_nested",
		"down_write_killable_nested",
		"_down_write_nest_lock",
		"up_read_non_owner",
		"rt_spin_lock_nested",
		"rt_spin_lock_nest_lock",
		"rt_write_lock_nested",
		"rwsem_down_read_slowpath",
		"rwsem_down_write_slowpath",
		"__percpu_down_read",
		"percpu_rwsem_wait",
		"rt_spin_lock",
		"rt_read_lock",
		"rt_write_lock",
		"queued_read_lock_slowpath",
		"queued_write_lock_slowpath",
		"queued_spin_lock_slowpath",
		"native_queued_spin_lock_slowpath",
		"__pv_queued_spin_lock_slowpath",
		"__rt_mutex_slowlock_locked",
		"rt_mutex_schedule",
		"preempt_schedule_thunk",
		"rwsem_wake",
		"rwsem_downgrade_wake",
		"__up_read",
		"__up_write",
		"up_read",
		"up_write",
		"downgrade_write",
		"mmap_read_unlock",
		"mmap_write_unlock",
	};
	const struct ksym *symbol;
	size_t length;

	array_for_each(section, ksyms->lock_text)
		if (address >= section->start && address < section->end)
			return true;
	symbol = ksyms_function_at(ksyms, address);
	/* This one is in a header, and a compiler may make a copy of it in any file or module. */
	if (symbol && text_starts_with(symbol->name, "percpu_down_read"))
		return true;
	if (!symbol || symbol->module)
		return false;
	length = strcspn(symbol->name, ".");
	array_for_each(stray, strays)
		if (strlen(*stray) == length && strncmp(symbol->name, *stray, length) == 0)
			return true;
	return false;
}

bool ksym_is_tracing_code(const struct ksym *symbol)
{
	/* The second kind covers __traceiter_, __bpf_trace_, perf_trace_ and trace_ functions. */
	return symbol && (text_starts_with(symbol->name, "bpf_trace_run") ||
			  strstr(symbol->name, "_contention_begin") ||
			  strstr(symbol->name, "_contention_end") ||
			  strstr(symbol->name, "_contended_release") ||
			  strstr(symbol->name, "_mmap_lock_released") ||
			  strstr(symbol->name, "_trace_sched_") ||
			  text_starts_with(symbol->name, "__traceiter_sched_") ||
			  strcmp(symbol->name, "__bpf_trace_mmap_lock") == 0 ||
			  strcmp(symbol->name, "perf_trace_mmap_lock") == 0);
}
