/* `lockstat --man [SUBCOMMAND]`: the man pages, in roff, from the tables that print the help. */
#ifndef TOOLS_MANPAGE_H
#define TOOLS_MANPAGE_H

#include "tools/options/options.h"

/* Prints lockstat(1). */
enum status manpage_of_lockstat(void);
/* Prints a subcommand's page, in place of parsing its arguments. */
options_parse_fn manpage_of_subcommand;

#endif
