/* Strict parsing of what users type. Each function accepts the whole text or returns false. */
#ifndef UTIL_BASE_PARSE_H
#define UTIL_BASE_PARSE_H

#include <stdbool.h>
#include <stdint.h>

bool parse_decimal(const char *text, uint64_t *value);
/* With or without 0x. */
bool parse_hex(const char *text, uint64_t *value);
/* "3" or "3-7". */
bool parse_range(const char *text, uint64_t *first, uint64_t *last);
/* "500us", "1.5s" or "2m". A bare number counts in bare_unit_ns, or is refused if that is 0. */
bool parse_time(const char *text, uint64_t bare_unit_ns, uint64_t *ns);
/* "4096", "64K", "500MB" or "2GiB", all in powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes);

#endif
