#include "util/arch/ports.h"

#include <stdio.h>

#include "port_list.h"
#include "util/base/macros.h"
#include "util/base/text.h"

#define DECLARE_PORT(port) extern const struct arch port;
#define PORT_ROW(port)	   &(port),

PORTS(DECLARE_PORT)
static const struct arch *const ports[] = { PORTS(PORT_ROW) };

#define for_each_port(port)         \
	array_for_each(port, ports) \
		if ((*(port))->name)

const struct arch *arch_native(void)
{
	return &NATIVE_PORT;
}

const struct arch *arch_named(const char *name)
{
	for_each_port(port)
		if (text_compare((*port)->name, name) == 0 ||
		    text_compare((*port)->title, name) == 0)
			return *port;
	return NULL;
}

const struct arch *arch_of_elf(uint16_t machine)
{
	for_each_port(port)
		if ((*port)->elf_machine == machine)
			return *port;
	return NULL;
}

enum kernel_entry arch_kernel_entry(const char *function)
{
	enum kernel_entry entry = NOT_AN_ENTRY;

	for_each_port(port)
		entry = entry ?: (*port)->kernel_entry(function);
	return entry;
}

const char *arch_lacks(const char *result, const char *advice)
{
	static char text[512];
	AUTO_FREE char *titles = NULL;

	for_each_port(port)
		text_append(&titles, " and ", (*port)->title);
	snprintf(text, sizeof(text),
		 "lockstat has no port to this architecture, only to %s, so %s: %s", titles, result,
		 advice ?: "util/arch/arch.h in its source says how to write one");
	return text;
}
