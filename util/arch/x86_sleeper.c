#include "util/arch/x86_sleeper.h"

#include <string.h>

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

struct sleepers {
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

struct sleepers *sleepers_new(struct probe *probe, const struct ksyms *ksyms)
{
	struct sleepers *sleepers = must_alloc(1, sizeof(*sleepers));

	sleepers->ksyms = ksyms;
	sleepers->orc = probe ? orc_new(probe, ksyms) : NULL;
	return sleepers;
}

void sleepers_free(struct sleepers *sleepers)
{
	if (!sleepers)
		return;
	set_free(&sleepers->entries, free);
	orc_free(sleepers->orc);
	free(sleepers);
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
static struct orc_entry entry_at(struct sleepers *sleepers, uint64_t address)
{
	struct orc_entry *entry;

	if (set_claim(&sleepers->entries, hash_number(0, address), entry) &&
	    !orc_entry_at(sleepers->orc, address, entry))
		*entry = (struct orc_entry){ 0 };
	return *entry;
}

static void step_by_orc(struct sleepers *sleepers, struct walk *walk)
{
	struct orc_entry entry = entry_at(sleepers, walk->address + walk->exact);
	uint32_t step = orc_step(entry, sleepers->encoding);

	if (orc_holds_registers(entry, sleepers->encoding)) {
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

static size_t walk_stack(struct sleepers *sleepers, const struct sleeper_copy *copy,
			 uint64_t *frames, size_t room, bool *truncated)
{
	struct walk walk = { .copy = copy, .cursor = copy->sp };
	bool preempted = false;
	size_t nr = 0;

	walk.bp = word_at(&walk, copy->sp + SWITCH_BP * WORD);
	return_at(&walk, copy->sp + SWITCH_RETURN * WORD);
	while (!walk.failed && !walk.ended && nr < room) {
		const struct ksym *function =
			ksyms_function_at(sleepers->ksyms, walk.address - !walk.exact);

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
			(!sleepers->orc && !walk.bp && text_starts_with(function->name, "entry_"));
		if (walk.ended)
			break;
		if (sleepers->orc)
			step_by_orc(sleepers, &walk);
		else
			step_by_pointer(&walk);
	}
	*truncated = !walk.ended || walk.failed;
	return nr;
}

size_t sleepers_unwind(struct sleepers *sleepers, const struct sleeper_copy *copy, uint64_t *frames,
		       size_t room, bool *truncated)
{
	if (sleepers->proven)
		return walk_stack(sleepers, copy, frames, room, truncated);
	/* In a wrong encoding, or with no frame pointers, a walk goes astray at once. */
	for (sleepers->encoding = 0; sleepers->encoding < ORC_ENCODINGS; sleepers->encoding++) {
		size_t nr = walk_stack(sleepers, copy, frames, room, truncated);

		sleepers->proven = nr >= FRAMES_TO_PROVE && (!*truncated || nr == room);
		if (sleepers->proven)
			return nr;
	}
	return 0;
}
