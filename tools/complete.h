/*
 * `lockstat --complete WORD...`, which the shells' scripts in tools/scripts/ call at each Tab. The
 * words are those after "lockstat", and the last is the one being typed. The answer's first line
 * is:
 *
 *   words N     the candidates follow, one a line, each with a tab and a remark if it has one
 *   starts N    the same, but more must be typed after one, so no space is to be added
 *   files N     any file will do
 *   command N   a command line of its own starts at word N, counting "lockstat" as 0
 *
 * Except for a command, N is how many characters at the word's start stay, such as "--output=".
 */
#ifndef TOOLS_COMPLETE_H
#define TOOLS_COMPLETE_H

#include "util/base/status.h"

/* The words end with NULL, and are reordered. */
enum status complete(char **words);

#endif
