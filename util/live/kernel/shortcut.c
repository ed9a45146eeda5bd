#include "util/live/kernel/shortcut.h"

#include <string.h>

#include "util/arch/ports.h"
#include "util/arch/x86/orc.h"
#include "util/base/set.h"
#include "util/probe/tables.h"
#include "util/symbol/kernel_stack.h"
#include "util/symbol/lock/facts.h"

/* The function that calls the probe, whose frame holds the probe's context. */
#define DISPATCHER	"bpf_trace_run2"
#define FRAMES_TO_PROVE 4
#define SAMPLES_TO_TRY	32
/* Bounds the time spent in one call, so that signals and full tables are seen to. */
#define STACKS_PER_CALL 256

struct shortcut {
	struct probe *probe;
	const struct ksyms *ksyms;
	struct orc *orc; /* NULL while the shortcut is off for good */
	bool calibrated;
	unsigned int samples;
	unsigned int encoding;
	uint32_t generation; /* of the stack table */
	uint32_t next_stack;
	struct set met; /* return addresses */
};

static void turn_off(struct shortcut *shortcut, const char *reason)
{
	log_note("the stack shortcut is off, so tracing costs more: %s", reason);
	orc_free(shortcut->orc);
	shortcut->orc = NULL;
}

struct shortcut *shortcut_new(struct probe *probe, const struct ksyms *ksyms)
{
	struct shortcut *shortcut = must_alloc(1, sizeof(*shortcut));

	shortcut->probe = probe;
	shortcut->ksyms = ksyms;
	/* The lack of symbols has a warning of its own. */
	if (!arch_native()->has_orc || !probe->config.stack_depth || ksyms_empty(ksyms))
		return shortcut;
	shortcut->orc = orc_new(probe, ksyms);
	if (shortcut->orc)
		SHARED_STORE(probe->control->sample.state, SAMPLE_WANTED);
	else
		turn_off(shortcut, "this kernel has no ORC unwind tables");
	return shortcut;
}

void shortcut_free(struct shortcut *shortcut)
{
	if (!shortcut)
		return;
	orc_free(shortcut->orc);
	set_free(&shortcut->met, NULL);
	free(shortcut);
}

static uint32_t step_after(struct shortcut *shortcut, uint64_t return_address)
{
	struct orc_entry entry;

	return orc_entry_at(shortcut->orc, return_address, &entry) ?
		       orc_step(entry, shortcut->encoding) :
		       0;
}

/* Walks the sample as the probe would walk the stack. */
static bool sample_fits(const struct stack_sample *sample, uint32_t frame, const uint32_t *steps,
			uint64_t word)
{
	uint64_t saved_pointer = word - 1;
	unsigned int proven = 0;

	for (; frame < sample->nr_frames && word < sample->nr_words; frame++) {
		uint32_t step = steps[frame];

		if (sample->words[word] != sample->frames[frame])
			return false;
		proven++;
		if (!step || saved_pointer >= sample->nr_words)
			break;
		if (step & STEP_BY_POINTER)
			word = (sample->words[saved_pointer] - sample->base) / 8;
		word += STEP_WORDS(step);
		if (STEP_SAVED(step))
			saved_pointer = word - STEP_SAVED(step);
	}
	return proven >= FRAMES_TO_PROVE;
}

uint32_t shortcut_find_anchor(const struct stack_sample *sample, uint32_t first_frame,
			      const uint32_t *steps)
{
	uint32_t anchor = 0;

	for (uint32_t word = 1; word < SAMPLE_BELOW; word++) {
		if (!sample_fits(sample, first_frame, steps, word))
			continue;
		if (anchor)
			return 0;
		anchor = SAMPLE_BELOW - word;
	}
	return anchor;
}

/* Returns the value for probe_control.shortcut, or 0 if the sample proves nothing. */
static uint32_t calibrate_from(struct shortcut *shortcut, const struct stack_sample *sample,
			       uint32_t first)
{
	for (shortcut->encoding = 0; shortcut->encoding < ORC_ENCODINGS; shortcut->encoding++) {
		uint32_t steps[SAMPLE_FRAMES] = { 0 }, anchor;

		for (uint32_t i = first; i < sample->nr_frames; i++)
			steps[i] = step_after(shortcut, sample->frames[i]);
		anchor = shortcut_find_anchor(sample, first, steps);
		if (anchor)
			return SHORTCUT(first, anchor);
	}
	return 0;
}

static uint32_t calibrate(struct shortcut *shortcut, const struct stack_sample *sample)
{
	for (uint32_t i = 0; i + 1 < sample->nr_frames && i <= MAX_LEAD; i++) {
		const struct ksym *function =
			ksyms_function_at(shortcut->ksyms, sample->frames[i] - 1);

		if (function && strcmp(function->name, DISPATCHER) == 0)
			return calibrate_from(shortcut, sample, i);
	}
	return 0;
}

static bool take_sample(struct shortcut *shortcut)
{
	struct probe_control *control = shortcut->probe->control;
	uint32_t start;

	if (SHARED_LOAD(control->sample.state) != SAMPLE_READY)
		return false;
	start = calibrate(shortcut, &control->sample);
	shortcut->calibrated = start != 0;
	memcpy(control->lead, control->sample.frames, sizeof(control->lead));
	if (start)
		SHARED_STORE(control->shortcut, start);
	else if (++shortcut->samples < SAMPLES_TO_TRY)
		SHARED_STORE(control->sample.state, SAMPLE_WANTED);
	else
		turn_off(shortcut, "this kernel's stacks are not laid out as lockstat expects");
	return true;
}

static void learn_address(struct shortcut *shortcut, uint64_t address, bool is_last)
{
	uint64_t hash = hash_number(0, address), step;

	if (set_find(&shortcut->met, hash, NULL, NULL))
		return;
	set_add(&shortcut->met, hash, shortcut);
	step = is_last ? STEP_LAST : step_after(shortcut, address);
	/* If its cells are all taken, stacks through this address go on being unwound. */
	for (uint32_t probe = 0; step && probe < STEP_PROBES; probe++) {
		__u64 *cell = &shortcut->probe->steps->cells[step_cell(address, probe)];

		if (!*cell) {
			SHARED_STORE(*cell, address << STEP_BITS | step);
			return;
		}
	}
}

static bool is_lock_helper(const struct ksyms *ksyms, const uint64_t *frames, size_t index)
{
	const char *symbol = kernel_frame_at(ksyms, frames, index).function;

	return symbol && fact_is_lock_helper(symbol);
}

size_t shortcut_last_frame(const struct ksyms *ksyms, const uint64_t *frames, size_t nr,
			   bool names_locks)
{
	/* An entry with no frame of the tracer's is no stack, but a socket's addresses. */
	size_t i = kernel_stack_skip_internal(ksyms, frames, nr, false) ?: nr;

	/* A frame must be the last in any stack that has it, so its place here is not enough. */
	while (i < nr && (kernel_frame_is_tracer(ksyms, frames[i - 1]) ||
			  kernel_frame_is_internal(ksyms, frames[i]) ||
			  (names_locks && is_lock_helper(ksyms, frames, i))))
		i++;
	return i;
}

static void learn_stack(struct shortcut *shortcut, const struct stack_record *stack)
{
	const struct probe_config *config = &shortcut->probe->config;
	size_t last = config->short_stacks ?
			      shortcut_last_frame(shortcut->ksyms, (const uint64_t *)stack->frames,
						  stack->nr, probe_notes_origins(config)) :
			      stack->nr;

	for (size_t i = 0; i < stack->nr && i <= last; i++)
		learn_address(shortcut, stack->frames[i], i == last);
	if (last + 1 < stack->nr)
		tables_add_stack(shortcut->probe, stack->frames, (uint32_t)last + 1);
}

bool shortcut_learn(struct shortcut *shortcut)
{
	const struct stack_record *stack;
	unsigned int learnt = 0;

	if (!shortcut->orc)
		return false;
	if (!shortcut->calibrated) {
		learnt = take_sample(shortcut);
		if (!shortcut->calibrated)
			return learnt;
	}
	if (shortcut->generation != shortcut->probe->control->stack_generation) {
		shortcut->generation = !shortcut->generation;
		shortcut->next_stack = shortcut->generation * shortcut->probe->config.max_entries;
	}
	while (learnt < STACKS_PER_CALL &&
	       (stack = tables_stack(shortcut->probe, shortcut->next_stack))) {
		learn_stack(shortcut, stack);
		shortcut->next_stack++;
		learnt++;
	}
	return learnt;
}
