/* Making untrusted bytes safe to show. It allocates nothing, so it works without memory too. */
#ifndef UTIL_BASE_ESCAPE_H
#define UTIL_BASE_ESCAPE_H

#include <stddef.h>

#define ESCAPE_LENGTH 4 /* \xNN */

/*
 * Copies text, writing as \xNN each byte of a control character, of a character that reorders or
 * breaks lines, and of anything that is not UTF-8. Escaping twice changes nothing. What does not
 * fit is dropped, at a whole character.
 */
void text_escape(char *out, size_t size, const char *text);

#endif
