#include "util/arch/x86/sleeper.h"

#include <string.h>

#include "util/arch/x86/orc.h"
#include "util/base/set.h"
#include "util/base/text.h"

/* Words of the frame that a switch of tasks leaves, and of struct pt_regs. */
#define SWITCH_BP     5
#define SWITCH_RETURN 6
#define REGS_BP	      4
#define REGS_IP	      16
#define REGS_CS	      17
#define REGS_SP	      19
#define USER_MODE     3

#define WORD		sizeof(uint64_t)
#define FRAMES_TO_PROVE 4

struct unwinding {
	const struct ksyms *ksyms;
	struct orc *orc;
	struct set entries; /* by return address */
	unsigned int encoding;
	bool proven;
};

struct walk {
	const struct sleeper_copy *copy;
	uint64_t cursor; /* where the return address is, or would be */
	uint64_t address;
	uint64_t bp;
	bool exact; /* the address is that of an interrupted instruction */
	bool ended;
	bool failed;
};

static void free_unwinding(void *notes)
{
	struct unwinding *unwinding = notes;

	set_free(&unwinding->entries, free);
	orc_free(unwinding->orc);
	free(unwinding);
}

static struct unwinding *unwinding_of(struct sleepers *sleepers)
{
	if (!sleepers->notes) {
		struct unwinding first = {
			sleepers->ksyms,
			.orc = sleepers->probe ? orc_new(sleepers->probe, sleepers->ksyms) : NULL
		};

		sleepers->notes = must_copy(&first, sizeof(first));
		sleepers->free_notes = free_unwinding;
	}
	return sleepers->notes;
}

static uint64_t word_at(struct walk *walk, uint64_t address)
{
	uint64_t offset = address - walk->copy->sp;

	walk->failed |= offset % WORD || offset / WORD >= walk->copy->nr;
	return walk->failed ? 0 : walk->copy->words[offset / WORD];
}

static void return_at(struct walk *walk, uint64_t cursor)
{
	walk->failed |= cursor <= walk->cursor;
	walk->cursor = cursor;
	walk->address = word_at(walk, cursor);
	walk->exact = false;
}

static void resume_from(struct walk *walk, uint64_t regs)
{
	uint64_t cursor = word_at(walk, regs + REGS_SP * WORD) - WORD;

	walk->ended = (word_at(walk, regs + REGS_CS * WORD) & USER_MODE) == USER_MODE;
	walk->failed |= !walk->ended && cursor <= walk->cursor;
	walk->address = word_at(walk, regs + REGS_IP * WORD);
	walk->bp = word_at(walk, regs + REGS_BP * WORD);
	walk->cursor = cursor;
	walk->exact = true;
}

/* All zeros, which is no frame in any encoding, if there is none. */
static struct orc_entry entry_at(struct unwinding *unwinding, uint64_t address)
{
	struct orc_entry *entry;

	if (set_claim(&unwinding->entries, hash_number(0, address), entry) &&
	    !orc_entry_at(unwinding->orc, address, entry))
		*entry = (struct orc_entry){ 0 };
	return *entry;
}

static void step_by_orc(struct unwinding *unwinding, struct walk *walk)
{
	struct orc_entry entry = entry_at(unwinding, walk->address + walk->exact);
	uint32_t step = orc_step(entry, unwinding->encoding);

	if (orc_holds_registers(entry, unwinding->encoding)) {
		resume_from(walk, walk->cursor + WORD + (uint64_t)entry.sp_offset);
		return;
	}
	walk->failed |= !step;
	return_at(walk,
		  (step & STEP_BY_POINTER ? walk->bp : walk->cursor) + STEP_WORDS(step) * WORD);
	if (STEP_SAVED(step))
		walk->bp = word_at(walk, walk->cursor - STEP_SAVED(step) * WORD);
}

/* The entry code sets the low bit of a pointer to its registers. */
static void step_by_pointer(struct walk *walk)
{
	uint64_t frame = walk->bp;

	if (frame & 1) {
		resume_from(walk, frame - 1);
		return;
	}
	return_at(walk, frame + WORD);
	walk->bp = word_at(walk, frame);
}

static size_t walk_stack(struct unwinding *unwinding, const struct sleeper_copy *copy,
			 uint64_t *frames, size_t room, bool *truncated)
{
	struct walk walk = { .copy = copy, .cursor = copy->sp };
	bool preempted = false;
	size_t nr = 0;

	walk.bp = word_at(&walk, copy->sp + SWITCH_BP * WORD);
	return_at(&walk, copy->sp + SWITCH_RETURN * WORD);
	while (!walk.failed && !walk.ended && nr < room) {
		const struct ksym *function =
			ksyms_function_at(unwinding->ksyms, walk.address - !walk.exact);

		if (!function)
			break;
		if (preempted && walk.exact) {
			frames[0] = frames[nr - 1];
			nr = 1;
			preempted = false;
		}
		frames[nr++] = walk.address;
		preempted |= strcmp(function->name, "preempt_schedule_irq") == 0;
		/* A kernel thread's stack starts in the first. A system call's entry clears rbp. */
		walk.ended =
			text_starts_with(function->name, "ret_from_fork") ||
			(!unwinding->orc && !walk.bp && text_starts_with(function->name, "entry_"));
		if (walk.ended)
			break;
		if (unwinding->orc)
			step_by_orc(unwinding, &walk);
		else
			step_by_pointer(&walk);
	}
	*truncated = !walk.ended || walk.failed;
	return nr;
}

size_t x86_unwind_sleeper(struct sleepers *sleepers, const struct sleeper_copy *copy,
			  uint64_t *frames, size_t room, bool *truncated)
{
	struct unwinding *unwinding = unwinding_of(sleepers);

	if (unwinding->proven)
		return walk_stack(unwinding, copy, frames, room, truncated);
	/* In a wrong encoding, or with no frame pointers, a walk goes astray at once. */
	for (unwinding->encoding = 0; unwinding->encoding < ORC_ENCODINGS; unwinding->encoding++) {
		size_t nr = walk_stack(unwinding, copy, frames, room, truncated);

		unwinding->proven = nr >= FRAMES_TO_PROVE && (!*truncated || nr == room);
		if (unwinding->proven)
			return nr;
	}
	return 0;
}
