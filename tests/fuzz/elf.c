/* ELF files, as a program's and as a vmlinux. An input is a file, then its debug or .dwo file. */
#include "tests/fuzz/support.h"

#include <linux/futex.h>
#include <string.h>

#include "util/runtime/futex_kind.h"
#include "util/runtime/user_stack.h"
#include "util/symbol/dso/files.h"
#include "util/symbol/vmlinux.h"
#include "util/arch/ports.h"
#include "util/unwind/cfi_machine.h"

#define LOADED_AT     UINT64_C(0x7f0000000000)
#define STACK_AT      UINT64_C(0x7ffc00000000)
#define STACK_WORDS   64
#define MAX_FUNCTIONS 24
#define MAX_DEPTH     8
#define MAX_MUTATION  32

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned int seed);
typeof(files_get_path) __real_files_get_path;

static struct memory_file program, debug_file;

REPLACE(struct file *, files_get_mapped, struct files *files,
	const struct mapped_file *mapped UNUSED)
{
	return __real_files_get_path(files, program.path, 0);
}

/* Nothing is found by build id, so that the debug link is followed too. */
REPLACE(struct file *, files_get_path, struct files *files, const char *path, int pid)
{
	return strstr(path, "/.build-id/") ? NULL :
					     __real_files_get_path(files, debug_file.path, pid);
}

static void add_addresses(struct dso_symbol function, void *context)
{
	struct numbers *addresses = context;

	touch_text(function.name);
	if (function.size && addresses->nr / 2 < MAX_FUNCTIONS) {
		vec_push(addresses, function.address);
		vec_push(addresses, function.address + function.size / 2);
	}
}

static void name_frame(const struct user_frame *raw)
{
	struct frame named[MAX_SOURCE_LINES];
	size_t nr = user_frame_name(raw, true, named);

	for (size_t i = 0; i < nr; i++) {
		free(frame_text(&named[i]));
		user_frame_is_runtime(&named[i]);
	}
}

/* The stack is full of the other addresses, so that any rule finds a caller. */
static void unwind_from_each(const struct arch *arch, struct address_space *space,
			     const struct numbers *addresses)
{
	const struct futex_call call = { .command = FUTEX_WAIT };
	uint64_t registers[MAX_REGISTERS], stack[STACK_WORDS];
	const struct stack_copy copy = { arch, registers, stack, sizeof(stack), false };
	struct futex_kinds kinds = { 0 };
	struct unwinder unwinder = { 0 };

	for (size_t i = 0; i < STACK_WORDS; i++)
		stack[i] = LOADED_AT + addresses->items[i % addresses->nr] + 1;
	array_for_each(value, registers)
		*value = STACK_AT;
	vec_for_each(address, addresses) {
		struct user_frame frames[MAX_DEPTH];
		bool truncated;
		size_t nr;

		registers[arch->ip] = LOADED_AT + *address;
		nr = unwind(&unwinder, space, &copy, frames, MAX_DEPTH, &truncated, NULL);
		expect(nr && nr <= MAX_DEPTH);
		futex_kind_of(&kinds, &call, frames, nr);
		name_frame(&frames[0]);
	}
	unwinder_free(&unwinder);
	futex_kinds_free(&kinds);
}

static void read_as_program(void)
{
	struct dsos *dsos = dsos_new();
	struct dso *dso = dsos_get(dsos, &(struct mapped_file){ .path = "/program" });
	struct address_space *space = address_space_new(dsos, 0);
	struct numbers addresses = { 0 };

	/* The seeds' PLT, whose frames are described by an expression, and their code. */
	vec_push(&addresses, 0x1030);
	vec_push(&addresses, 0x1140);
	dso_for_each_function(dso, add_addresses, &addresses);
	address_space_map(space, LOADED_AT, LOADED_AT + dso_size(dso), 0, dso);
	unwind_from_each(arch_of_elf(dso_machine(dso)) ?: arch_named("x86_64"), space, &addresses);
	for (uint64_t at = 0; at < 0x10000; at += 0x1010) {
		struct place place = address_space_data(space, LOADED_AT + at);

		if (place.dso)
			touch_text(dso_variable_at(place.dso, place.at).name);
	}
	vec_free(&addresses);
	address_space_free(space);
	dsos_free(dsos);
}

static void read_as_kernel(void)
{
	struct ksyms *ksyms = ksyms_new();
	struct build_id id;

	if (vmlinux_read(ksyms, program.path, &id) == STATUS_OK) {
		touch_text(id.text);
		ksyms_relocate(ksyms, LOADED_AT);
		ksyms_finish(ksyms);
		vec_for_each(symbol, &ksyms->symbols)
			ksyms_function_at(ksyms, symbol->end - 1);
	}
	ksyms_free(ksyms);
}

void fuzz_one(struct input input)
{
	program = memory_file_new(take_part(&input));
	debug_file = memory_file_new(input);
	read_as_program();
	read_as_kernel();
	memory_file_free(&program);
	memory_file_free(&debug_file);
}

/* Moving bytes spoils every offset in the file, so this changes a few in place, and not padding. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned int seed)
{
	static const uint8_t padding[MAX_MUTATION];
	size_t length = 1 + (size_t)rand_r(&seed) % MAX_MUTATION, at = 0;

	if (size <= MAX_MUTATION || rand_r(&seed) % 64 == 0)
		return LLVMFuzzerMutate(bytes, size, room);
	for (int tries = 0; tries < 8; tries++) {
		at = (size_t)rand_r(&seed) % (size - MAX_MUTATION + 1);
		if (memcmp(bytes + at, padding, sizeof(padding)) != 0)
			break;
	}
	LLVMFuzzerMutate(bytes + at, length, length);
	return size;
}

void fuzz_seeds(void)
{
	static const char *const files[] = {
		"tests/user/libfirst.so",   "tests/user/guards-O2",	 "tests/fuzz/dwarf-4.so",
		"tests/fuzz/compressed.so", "tests/fuzz/debug-frame.so", "tests/fuzz/libc.so",
		"tests/fuzz/no-frames.so",  "tests/fuzz/zstd.so",	 "tests/fuzz/mini.so",
	};
	/* The second has no build id, so its CRC is checked. */
	static const char *const debug_files[] = { "tests/user/stripped/symbols/liblinked.debug",
						   "tests/fuzz/compressed.so" };
	static const char *const split_files[] = { "tests/fuzz/split.so-plugin.dwo",
						   "tests/fuzz/split.dwp" };

	array_for_each(file, split_files) {
		seed_add_built("tests/fuzz/split.so");
		seed_add_text(NEXT_PART);
		seed_add_built(*file);
		seed_end();
	}
	array_for_each(file, files) {
		seed_add_built(*file);
		seed_end();
	}
	array_for_each(file, debug_files) {
		seed_add_built("tests/user/stripped/liblinked.so");
		seed_add_text(NEXT_PART);
		seed_add_built(*file);
		seed_end();
	}
}
