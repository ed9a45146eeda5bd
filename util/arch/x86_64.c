/* The port to x86-64. Its instructions and its kernel's unwind tables take the files in x86/. */
#include <elf.h>

#include "util/arch/x86/code.h"
#include "util/arch/x86/frames.h"
#include "util/arch/x86/registers.h"
#include "util/arch/x86/sleeper.h"
#include "util/base/text.h"

#define IMAGE_BYTES (256ULL << 20) /* the kernel, with its data, is smaller than this */
#define MODULES_END 0xffffffffff000000ULL

/* The syscall instruction leaves its return address in rcx. */
static bool in_system_call(const uint64_t *registers)
{
	return registers[X86_RCX] == registers[X86_IP];
}

static struct instruction decode(const uint8_t *code, size_t size)
{
	struct x86_instruction found = x86_decode(code, size);

	return (struct instruction){ found.size, found.is_jump, !found.is_jump && found.distance,
				     (int64_t)found.size + found.distance };
}

static enum kernel_entry kernel_entry(const char *function)
{
	if (!text_starts_with(function, "asm_"))
		return NOT_AN_ENTRY;
	return text_starts_with(function, "asm_exc_") ? ENTRY_OF_FAULT : ENTRY_OF_INTERRUPT;
}

/* Devices are mapped among the stacks, terabytes above the direct map, or past the modules. */
static void find_plain_memory(const struct kernel_places *places,
			      struct code_range ranges[PLAIN_RANGES])
{
	ranges[0] = (struct code_range){ 1ULL << 63, places->task / 2 + places->stack / 2 };
	ranges[1] = (struct code_range){ places->function - IMAGE_BYTES, MODULES_END };
}

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.title = "x86-64",
	.elf_machine = EM_X86_64,
	.nr_registers = X86_IP + 1,
	.fp = X86_FP,
	.sp = X86_SP,
	.ip = X86_IP,
	.link = NO_REGISTER,
	.callee_saved = X86_CALLEE_SAVED,
	.perf_registers = 0xff01ff,
	.perf_to_dwarf = { 0, 3, 2, 1, 4, 5, 6, 7, 16, [16] = 8, 9, 10, 11, 12, 13, 14, 15 },
	.in_system_call = in_system_call,
	.code_alignment = 1,
	.decode = decode,
	.derive_frame = x86_derive_frame,
	.follows_call = x86_follows_call,
	.starts_thread = x86_starts_thread,
	.kernel_entry = kernel_entry,
	.unwind_sleeper = x86_unwind_sleeper,
	.find_plain_memory = find_plain_memory,
	.spinlock_advice =
		", as in a guest without paravirtual spinlocks: build with CONFIG_PARAVIRT_SPINLOCKS=y, boot without nopvspin, and have the hypervisor offer them (kvm-pv-unhalt)",
	.traced_unlock = "pv_queued_spin_unlock_traced",
	.has_orc = true,
};
