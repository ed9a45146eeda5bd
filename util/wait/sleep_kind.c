#include "util/wait/sleep_kind.h"

#include <stdio.h>
#include <sys/syscall.h>

#include "bpf/abi/sleeps.h"
#include "util/profile/meta.h"

/* The build lists the calls that the C library's headers know. */
#define SYSTEM_CALL(name) { __NR_##name, #name },
static const struct {
	unsigned int number;
	const char *name;
} calls[] = {
#include "system_calls.h"
};

struct short_text sleep_kind_name(unsigned int kind)
{
	static const char *const others[SLEEP_FIRST_CALL] = { [SLEEP_STOPPED] = "[stopped]",
							      [SLEEP_IN_FAULT] = "[page fault]",
							      [SLEEP_32_BIT] = NAME_32_BIT };
	const char *name = kind < SLEEP_FIRST_CALL ? others[kind] ?: "[unknown]" : NULL;
	struct short_text out;

	array_for_each(call, calls)
		if (!name && call->number == kind - SLEEP_FIRST_CALL)
			name = call->name;
	if (name)
		snprintf(out.text, sizeof(out.text), "%s", name);
	else
		snprintf(out.text, sizeof(out.text), "[call %u]", kind - SLEEP_FIRST_CALL);
	return out;
}
