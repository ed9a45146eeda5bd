/* The subcommands. Each takes the arguments after its own name, ending with NULL. */
#ifndef TOOLS_COMMANDS_H
#define TOOLS_COMMANDS_H

#include "util/base/status.h"

enum status cmd_contention(char **argv);
enum status cmd_diff(char **argv);
enum status cmd_compare(char **argv);
enum status cmd_doctor(char **argv);
enum status cmd_merge(char **argv);
enum status cmd_record(char **argv);
enum status cmd_top(char **argv);

#endif
