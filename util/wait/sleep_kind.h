/* The names of the sleeps that are for no lock, as meta.sleeps has them. */
#ifndef UTIL_WAIT_SLEEP_KIND_H
#define UTIL_WAIT_SLEEP_KIND_H

#include "util/base/text.h"

/* A system call's name, or a text in brackets, for an enum sleep_kind. */
struct short_text sleep_kind_name(unsigned int kind);

#endif
