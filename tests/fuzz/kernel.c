/* What the kernel says of itself. An input is a byte that picks the parser, then its files. */
#include "tests/fuzz/support.h"

#include <bpf/btf.h>
#include <string.h>

#include "util/arch/x86/orc.h"
#include "util/base/file.h"
#include "util/live/kernel/symbols.h"
#include "util/probe/support.h"
#include "util/symbol/build_id.h"
#include "util/symbol/kallsyms.h"
#include "util/symbol/kernel_stack.h"

#define KERNEL_TEXT UINT64_C(0xffffffff81000000)
#define MAX_DEPTH   32

static struct input rest;

/* Each file that is read is the next part of the input. */
REPLACE(char *, file_read, const char *path UNUSED, size_t limit UNUSED, size_t *size)
{
	struct input part = take_part(&rest);

	if (size)
		*size = part.size;
	return memcpy(must_alloc(part.size + 1, 1), part.bytes, part.size);
}

/* What is left after the files is the kernel's memory, over and over. */
REPLACE(bool, probe_peek, struct probe *probe UNUSED, uint64_t address, void *value, size_t size)
{
	for (size_t i = 0; i < size && rest.size; i++)
		((uint8_t *)value)[i] = rest.bytes[(address + i) % rest.size];
	return rest.size;
}

REPLACE(enum status, probe_known_function, uint64_t *address)
{
	*address = KERNEL_TEXT;
	return STATUS_OK;
}

/* Only what leads to a module's tables: the real one takes too long to load. */
REPLACE(struct btf *, btf__load_vmlinux_btf, void)
{
	struct btf *btf = must(btf__new_empty());
	int word = btf__add_int(btf, "long", 8, 0);
	int arch = btf__add_struct(btf, "mod_arch_specific", 24);

	expect(word > 0 && arch > 0 && !btf__add_field(btf, "num_orcs", word, 0, 0) &&
	       !btf__add_field(btf, "orc_unwind_ip", word, 64, 0) &&
	       !btf__add_field(btf, "orc_unwind", word, 128, 0) &&
	       btf__add_struct(btf, "module", 24) > 0 && !btf__add_field(btf, "arch", arch, 0, 0));
	return btf;
}

static void look_up(const struct ksyms *ksyms, uint64_t address)
{
	const struct ksym *function = ksyms_function_at(ksyms, address);
	const struct ksym *variable = ksyms_variable_at(ksyms, address);

	expect(!function || (function->start <= address && address < function->end));
	expect(!variable || variable->start == address);
}

/* The stack has a frame in each symbol. */
static void name_stack(const struct ksyms *ksyms)
{
	uint64_t frames[MAX_DEPTH];
	size_t nr = 0;

	vec_for_each(symbol, &ksyms->symbols) {
		look_up(ksyms, symbol->start);
		look_up(ksyms, symbol->end - 1);
		if (nr < MAX_DEPTH)
			frames[nr++] = symbol->start + 1;
	}
	while (ksyms_empty(ksyms) && rest.size && nr < MAX_DEPTH)
		frames[nr++] = take_number(&rest);
	expect(kernel_stack_skip_internal(ksyms, frames, nr, nr % 2) <= nr);
	for (size_t i = 0; i < nr; i++) {
		struct frame frame = kernel_frame_at(ksyms, frames, i);

		free(frame_text(&frame));
	}
}

/* /proc/modules and kallsyms, and then both again after modules have come and gone. */
static void read_symbols(const char *given)
{
	struct request request = { .want_stacks = true, .kallsyms = given };
	struct live_symbols symbols = { 0 };

	if (live_symbols_load(&request, &symbols) == STATUS_OK) {
		live_symbols_refresh(&symbols);
		name_stack(symbols.ksyms);
	}
	live_symbols_free(&symbols);
}

static void read_orc(void)
{
	struct ksyms *ksyms = ksyms_new();
	struct orc_entry entry;
	struct memory_file file = memory_file_new(take_part(&rest));
	struct kallsyms_summary summary;
	struct orc *orc;

	expect(kallsyms_read(ksyms, file.path, false, &summary) == 0);
	memory_file_free(&file);
	ksyms_finish(ksyms);
	orc = orc_new(NULL, ksyms);
	vec_for_each(symbol, &ksyms->symbols)
		if (orc && orc_entry_at(orc, symbol->start + 1, &entry))
			for (unsigned int encoding = 0; encoding < ORC_ENCODINGS; encoding++)
				orc_step(entry, encoding);
	orc_free(orc);
	ksyms_free(ksyms);
}

void fuzz_one(struct input input)
{
	uint8_t parser = take_byte(&input);

	rest = input;
	if (parser == 'k' || parser == 'K')
		read_symbols(parser == 'K' ? "a copy" : NULL);
	else if (parser == 'o')
		read_orc();
	else if (parser == 'n')
		touch_text(build_id_of_running_kernel().text);
	else if (parser == 'm')
		support_check_memory(1 << 20);
}

#define MODULES(name) name " 4096 0 - Live 0xffffffffc0000000\n"
#define MODULE_SYMBOLS(name)                    \
	"ffffffffc0000000 t work\t[" name "]\n" \
	"ffffffffc0001000 d __this_module\t[" name "]\n"
#define SYMBOLS                                             \
	"ffffffff81000000 T " PROBE_KNOWN_FUNCTION "\n"     \
	"ffffffff81000100 t __bpf_trace_contention_begin\n" \
	"ffffffff81000200 T asm_exc_page_fault\n"           \
	"ffffffff81000300 T __sched_text_start\n"           \
	"ffffffff81000300 T mutex_lock\n"                   \
	"ffffffff81000400 T __sched_text_end\n"             \
	"ffffffff81000400 T __lock_text_start\n"            \
	"ffffffff81000500 T __lock_text_end\n"              \
	"ffffffff82000000 D tasklist_lock\n" MODULE_SYMBOLS("one")
#define TWO_READINGS \
	MODULES("one") NEXT_PART SYMBOLS NEXT_PART MODULES("two") NEXT_PART MODULE_SYMBOLS("two")

void fuzz_seeds(void)
{
	seed_text("k" TWO_READINGS);
	seed_text("K" TWO_READINGS);
	seed_text("o" SYMBOLS "1000 R __start_orc_unwind_ip\n1008 R __stop_orc_unwind_ip\n"
		  "2000 R __start_orc_unwind\n200c R __stop_orc_unwind\n" NEXT_PART
		  "\x18\0\xf0\xff\x15\0\x10\0\0\0\x05\x02");
	seed_text("n\4\0\0\0\4\0\0\0\3\0\0\0GNU\0abcd");
	seed_text("mMemTotal: 4096 kB\nMemAvailable: 2048 kB\n");
}
