#include "util/live/kernel/landmarks.h"

#include "util/arch/ports.h"

static const struct {
	const char *name;
	uint32_t types; /* that only it shows */
} landmarks[NR_LANDMARKS] = {
	[WAKES_AND_REMOVES] = { "autoremove_wake_function", TYPE_BIT(LOCK_SOCKET) },
	[WAKES_FOLIO_WAITER] = { "wake_page_function", TYPE_BIT(LOCK_FOLIO) },
	[WAKES_BIT_WAITER] = { "wake_bit_function", TYPE_BIT(LOCK_BIT) },
	[SLEEPS_FOR_MUTEX] = { "schedule_preempt_disabled", 0 },
	[SLEEPS_FOR_SEMAPHORE] = { "__down_common", 0 },
};

static uint32_t types_without_landmarks(const struct probe *probe)
{
	uint32_t types = 0;

	for (enum landmark i = 0; i < NR_LANDMARKS; i++)
		types |= probe->control->landmarks[i] ? 0 : landmarks[i].types;
	return types;
}

/* Two kinds of writer are found by following words of their stacks, which takes a port to do
 * safely. */
uint32_t landmarks_hidden_types(const struct probe *probe)
{
	return types_without_landmarks(probe) |
	       (arch_native()->name ? 0 : TYPE_BIT(LOCK_VMA) | TYPE_BIT(LOCK_PERCPU_WRITE));
}

static void find_plain_memory(struct probe_control *control, const struct ksyms *ksyms)
{
	const struct kernel_places places = { control->own_task, control->own_stack,
					      control->known_function,
					      ksyms_address_of(ksyms, "_end", NULL) };

	if (arch_native()->name)
		arch_native()->find_plain_memory(&places, control->plain_memory);
}

void landmarks_find(struct probe *probe, const struct ksyms *ksyms)
{
	const struct probe_config *config = &probe->config;
	/* Linux 6.1 searches its symbols one by one, and the last two come late. */
	enum landmark needed =
		USES_SOURCE(*config, SOURCE_BLOCKED) && USES_SOURCE(*config, SOURCE_CONTENTION) ?
			NR_LANDMARKS :
			SLEEPS_FOR_MUTEX;

	find_plain_memory(probe->control, ksyms);
	for (enum landmark i = 0; i < needed; i++)
		probe->control->landmarks[i] =
			probe_find_symbol(probe, landmarks[i].name) ?:
				ksyms_address_of(ksyms, landmarks[i].name, NULL);
	if ((USES_SOURCE(*config, SOURCE_SLEEPS) &&
	     config->types & types_without_landmarks(probe)) ||
	    (USES_SOURCE(*config, SOURCE_USER) && config->slot_words & KEY_WORDS_OF(owner) &&
	     !probe->control->landmarks[WAKES_AND_REMOVES]))
		log_warning("%s", LANDMARKS_ARE_HIDDEN);
}
