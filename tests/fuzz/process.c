/* What a traced process controls, other than its ELF files. The first byte picks the parser. */
#include "tests/fuzz/support.h"

#include <unistd.h>

#include "util/arch/ports.h"
#include "util/arch/x86/registers.h"
#include "util/symbol/dso/lines/package.h"
#include "util/base/file.h"
#include "util/live/drain/mappings.h"
#include "util/runtime/user_stack.h"
#include "util/symbol/dso/demangle.h"
#include "util/symbol/dso/files.h"
#include "util/unwind/cfi_machine.h"
#include "util/symbol/proc_maps.h"

#define START_STACK 7
#define STACK_AT    0x10000
#define MAX_DEPTH   16
#define MAX_OPS	    32

static struct input rest;

/* Each file that is read is the next part of the input. */
REPLACE(char *, file_read, const char *path UNUSED, size_t limit UNUSED, size_t *size UNUSED)
{
	return take_text(&rest);
}

/* And so is a JIT map. */
REPLACE(struct handle, handle_of_file, int found, int pid UNUSED, struct stat *status)
{
	struct memory_file file = memory_file_new(take_part(&rest));

	expect(found < 0 || close(found) == 0);
	expect(fstat(file.fd, status) == 0);
	return (struct handle){ .fd = file.fd, .may_stay = true };
}

REPLACE(struct file *, files_get_mapped, struct files *files UNUSED,
	const struct mapped_file *mapped)
{
	touch_text(mapped->path);
	return NULL;
}

static void name_address(struct address_space *space, uint64_t address)
{
	struct place place = address_space_code(space, address);
	struct frame named[MAX_SOURCE_LINES];

	user_frame_name(&(struct user_frame){ place.dso, place.at, false, MISSING_NONE }, false,
			named);
	free(frame_text(&named[0]));
	user_frame_is_runtime(&named[0]);
	address_space_data(space, address);
}

/* /proc/PID/maps, and /proc/PID/stat. */
static void read_maps(void)
{
	struct dsos *dsos = dsos_new();
	struct address_space *space = address_space_new(dsos, getpid());

	if (address_space_read_proc(space, START_STACK))
		for (uint64_t address = 0; address < 0x10000; address += 0x1000)
			name_address(space, address);
	address_space_free(space);
	dsos_free(dsos);
}

static void check_function(struct dso_symbol function, void *dso)
{
	struct dso_symbol found = dso_function_at(dso, function.address);

	touch_text(found.name);
	expect(!found.name || function.address - found.address < found.size);
}

/* /proc/PID/status, the JIT map, and a stack to follow by its frame pointers. */
static void read_jit_map(void)
{
	const uint64_t registers[MAX_REGISTERS] = {
		[X86_FP] = STACK_AT, [X86_SP] = STACK_AT, [X86_IP] = 0x1000
	};
	struct dsos *dsos = dsos_new();
	struct address_space *space = address_space_new(dsos, getpid());
	struct dso *map = address_space_code(space, registers[X86_IP]).dso;
	struct unwinder unwinder = { 0 };
	struct clues clues;
	struct user_frame frames[MAX_DEPTH];
	bool truncated;

	if (map) {
		dso_for_each_function(map, check_function, map);
		name_address(space, registers[X86_IP]);
		unwind(&unwinder, space,
		       &(struct stack_copy){ arch_named("x86_64"), registers, rest.bytes, rest.size,
					     false },
		       frames, MAX_DEPTH, &truncated, &clues);
	}
	unwinder_free(&unwinder);
	address_space_free(space);
	dsos_free(dsos);
}

/* The probe's records of mappings, whose paths come in pieces. */
static void apply_records(void)
{
	struct process_record exec = { .head = { .stamp = RECORD_STAMP(RECORD_EXEC, 0) } };
	struct processes *processes = processes_new(NULL);
	struct probe_control control = { 0 };
	const struct probe probe = { .control = &control };

	mappings_read(processes, &exec.head, &probe);
	while (rest.size) {
		struct map_record record = { .head = { .stamp = RECORD_STAMP(RECORD_MAP, 0) } };
		struct input path;

		record.start = take_byte(&rest);
		record.end = take_byte(&rest);
		record.inode = take_byte(&rest);
		record.dentry = record.inode % 2;
		path = take_part(&rest);
		record.path_used = (uint32_t)path.size;
		take_bytes(&path, record.path, sizeof(record.path));
		mappings_read(processes, &record.head, &probe);
		name_address(processes_of(processes, process_of_record(&exec.head))->space,
			     record.start);
	}
	processes_free(processes);
}

static void name_symbol(void)
{
	AUTO_FREE char *name = take_text(&rest);
	AUTO_FREE char *demangled = demangle(name);

	user_frame_is_runtime(&(struct frame){ .function = demangled ?: name, .dso = name });
}

static size_t read_code(void *context UNUSED, uint64_t address, uint8_t *code, size_t size)
{
	size = address < rest.size ? MIN(size, rest.size - address) : 0;
	if (size)
		memcpy(code, rest.bytes + address, size);
	return size;
}

static void decode_as(const struct arch *arch)
{
	struct derived_frame frame;

	if (arch->derive_frame(read_code, NULL, 0, rest.size % 2, &frame))
		expect(frame.cfa_offset > 0 || (!frame.cfa_offset && arch->link != NO_REGISTER));
	arch->follows_call(read_code, NULL, rest.size);
	arch->starts_thread(read_code, NULL, 0);
	for (size_t at = 0; at < rest.size; at++)
		expect(arch->decode(rest.bytes + at, rest.size - at).size <= rest.size - at);
}

static void decode_code(void)
{
	decode_as(arch_named("x86_64"));
	decode_as(arch_named("aarch64"));
}

static void read_package_index(void)
{
	const struct slice all = { (const char *)rest.bytes, rest.size };
	struct slice parts[NR_DIVIDED_PARTS] = { all, all, all, all };

	if (package_narrow(all, 1, parts))
		array_for_each(part, parts)
			expect(!part->size || part->bytes + part->size <= all.bytes + all.size);
}

static void evaluate_expression(void)
{
	const struct cfi_machine machine = { .known = REGISTER_BIT(X86_SP) | REGISTER_BIT(X86_FP),
					     .stack = rest.bytes,
					     .stack_size = rest.size };
	uint64_t cfa = 0, value;
	Dwarf_Op ops[MAX_OPS];
	size_t nr = 0;

	for (; rest.size && nr < MAX_OPS; nr++) {
		ops[nr].atom = take_byte(&rest);
		ops[nr].number = ops[nr].number2 = (uint64_t)(int8_t)take_byte(&rest);
	}
	cfi_evaluate(&machine, ops, nr, nr % 2 ? &cfa : NULL, &value);
}

void fuzz_one(struct input input)
{
	static const struct {
		uint8_t letter;
		void (*run)(void);
	} parsers[] = {
		{ 'm', read_maps },	     { 'j', read_jit_map }, { 'r', apply_records },
		{ 's', name_symbol },	     { 'x', decode_code },  { 'e', evaluate_expression },
		{ 'p', read_package_index },
	};
	uint8_t letter = take_byte(&input);

	rest = input;
	array_for_each(parser, parsers)
		if (parser->letter == letter)
			parser->run();
}

void fuzz_seeds(void)
{
	seed_text("m1000-3000 r-xp 00001000 08:01 12   /lib/libc.so.6 (deleted)\n"
		  "2000-5000 r-xp 0 00:01 3 /memfd:a\\012b\n"
		  "7fff00000000-7fff00002000 r-xp 0 00:00 0 [vdso]\n" NEXT_PART
		  "1 (a) S 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 7 0");
	seed_text("jName:\ta\nUid:\t0\t0\t0\t0\nNSpid:\t9\t1\n" NEXT_PART
		  "1000 100 old\n0x1010 0x10 JS:*f a.js:1\n" NEXT_PART
		  "\x10\0\1\0\0\0\0\0\x11\x10\0\0\0\0\0\0");
	seed_text("r\1\x40\2libc.so\0lib\0" NEXT_PART "\x10\x20\3a\0");
	seed_text(
		"p\5\0\0\0\1\0\0\0\1\0\0\0\1\0\0\0\1\0\0\0\0\0\0\0\1\0\0\0\1\0\0\0\4\0\0\0\4\0\0\0");
	seed_text(
		"x\x55\x48\x89\xe5\x48\x83\xec\x10\xe8\0\0\0\0\x74\x02\xc9\xc3\x48\x8d\x65\xf8\x5b\x5d\xc3");
	seed_text("s_ZNSt11unique_lockISt5mutexE4lockEv.cold");
	seed_text("s_ZZN3app1fIJiRKcEEEDTcl1gspfp_EEDpT_ENKUlvE_clEv");
	seed_text("s_ZN3std4sync5mutex14Mutex$LT$T$GT$4lock17h0123456789abcdefE");
	seed_text("s_RNvMs_NtCs1234_3std4syncINtB4_5MutexFG_RL0_hEuE4lock");
	seed_text("s_RINvC1a1fDG_NtC1b1TEL_Kj1f_Ku3a_bAhj3_E");
	seed_text("x\xf3\x0f\x1e\xfa\x48\x8b\x44\x24\x08\x74\x02\xe9\0\1\0\0");
	seed_text("e\x77\x08\x06\0\x3f\0\x1a\0\x3b\0\x2a\0\x33\0\x24\0\x22\0");
}
