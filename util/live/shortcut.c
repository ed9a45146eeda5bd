#include "util/live/shortcut.h"

#include <string.h>

#include "util/base/set.h"
#include "util/live/orc.h"

/* The function that calls the probe, whose frame holds the probe's context. */
#define DISPATCHER	  "bpf_trace_run2"
#define DISPATCHER_WITHIN 4 /* frames */
#define FRAMES_TO_PROVE	  3
#define SAMPLES_TO_TRY	  32
/* Bounds the time spent in one call, so that signals and full tables are seen to. */
#define STACKS_PER_CALL 256

struct shortcut {
	struct probe *probe;
	const struct ksyms *ksyms;
	struct orc *orc; /* NULL while the shortcut is off for good */
	bool calibrated;
	unsigned int samples;
	uint16_t plain; /* the kind of a frame of fixed size */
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
	if (!probe->config.stack_depth || ksyms_empty(ksyms))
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

/* The words from a return address on the stack to the next, or 0 if that is not fixed. */
static uint32_t plain_step(struct shortcut *shortcut, uint64_t return_address)
{
	struct orc_frame frame;

	if (!orc_frame_at(shortcut->orc, return_address, &frame) || frame.kind != shortcut->plain)
		return 0;
	return frame.words;
}

static bool sample_fits(const struct stack_sample *sample, uint32_t frame, const uint32_t *steps,
			uint32_t word)
{
	unsigned int proven = 0;

	for (; frame < sample->nr_frames && word < sample->nr_words; word += steps[frame++]) {
		if (sample->words[word] != sample->frames[frame])
			return false;
		proven++;
		if (!steps[frame])
			break;
	}
	return proven >= FRAMES_TO_PROVE;
}

int shortcut_find_anchor(const struct stack_sample *sample, uint32_t first_frame,
			 const uint32_t *steps, uint32_t places)
{
	int anchor = -1;

	for (uint32_t word = 0; word < places; word++) {
		if (!sample_fits(sample, first_frame, steps, word))
			continue;
		if (anchor >= 0)
			return -1;
		anchor = (int)word;
	}
	return anchor;
}

/*
 * A BPF program starts by pushing its caller's frame pointer, just under the return address.
 * Returns how many words below the context that is, or 0 if the sample does not show it.
 */
static uint32_t find_saved_pointer(const struct stack_sample *sample, uint64_t return_address,
				   uint32_t anchor)
{
	uint64_t frame_pointer = sample->context + (anchor - UINT64_C(1)) * 8;
	uint32_t found = 0;

	for (uint32_t i = 0; i + 1 < SAMPLE_BELOW; i++) {
		if (sample->below[i] != frame_pointer || sample->below[i + 1] != return_address)
			continue;
		if (found)
			return 0;
		found = SAMPLE_BELOW - i;
	}
	return found;
}

/* Returns the value for probe_control.shortcut, or 0 if the sample proves nothing. */
static uint32_t calibrate_from(struct shortcut *shortcut, const struct stack_sample *sample,
			       uint32_t dispatcher_index)
{
	uint64_t return_address = sample->frames[dispatcher_index];
	uint32_t steps[SAMPLE_FRAMES] = { 0 }, first = dispatcher_index + 1, saved;
	struct orc_frame dispatcher, next;
	int anchor;

	/* A frame that is found through a frame pointer always claims two words. */
	if (!orc_frame_at(shortcut->orc, return_address, &dispatcher) ||
	    !orc_frame_at(shortcut->orc, sample->frames[first], &next) || next.words == 2)
		return 0;
	shortcut->plain = next.kind;
	for (uint32_t i = first; i < sample->nr_frames; i++)
		steps[i] = plain_step(shortcut, sample->frames[i]);

	anchor = shortcut_find_anchor(sample, first, steps,
				      dispatcher.kind == next.kind ? dispatcher.words :
								     SAMPLE_WORDS / 2);
	if (anchor < 0)
		return 0;
	if (dispatcher.kind == next.kind)
		return SHORTCUT(first, anchor);
	saved = find_saved_pointer(sample, return_address, (uint32_t)anchor);
	return saved ? SHORTCUT(first, saved) | SHORTCUT_BY_POINTER : 0;
}

static uint32_t calibrate(struct shortcut *shortcut, const struct stack_sample *sample)
{
	for (uint32_t i = 0; i + 1 < sample->nr_frames && i < DISPATCHER_WITHIN; i++) {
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
	if (start)
		SHARED_STORE(control->shortcut, start);
	else if (++shortcut->samples < SAMPLES_TO_TRY)
		SHARED_STORE(control->sample.state, SAMPLE_WANTED);
	else
		turn_off(shortcut, "this kernel's frames do not have fixed sizes");
	return true;
}

static void learn_address(struct shortcut *shortcut, uint64_t address)
{
	uint64_t hash = hash_number(0, address), step;

	if (set_find(&shortcut->met, hash, NULL, NULL))
		return;
	set_add(&shortcut->met, hash, shortcut);
	step = orc_is_system_call_entry(shortcut->orc, address) ? STEP_TO_TOP :
								  plain_step(shortcut, address);
	/* If its cells are all taken, stacks through this address go on being unwound. */
	for (uint32_t probe = 0; step && probe < STEP_PROBES; probe++) {
		__u64 *cell = &shortcut->probe->steps[step_cell(address, probe)];

		if (!*cell) {
			SHARED_STORE(*cell, address << STEP_BITS | step);
			return;
		}
	}
}

bool shortcut_learn(struct shortcut *shortcut)
{
	const struct stack_record *stack;
	unsigned int learnt = 0;

	if (!shortcut->orc)
		return false;
	if (!shortcut->calibrated)
		return take_sample(shortcut);
	while (learnt < STACKS_PER_CALL &&
	       (stack = probe_stack(shortcut->probe, shortcut->next_stack))) {
		for (uint32_t i = 0; i < stack->nr; i++)
			learn_address(shortcut, stack->frames[i]);
		shortcut->next_stack++;
		learnt++;
	}
	return learnt;
}
