/* Finding out what the files under --symbols are, whatever they are called. */
#ifndef UTIL_SYMBOL_SEARCH_INDEX_H
#define UTIL_SYMBOL_SEARCH_INDEX_H

#include "util/symbol/search/search.h"

/* Reads the folders, and checks that the servers can be asked. Call it once, before tracing. */
enum status search_prepare(struct search *search);

#endif
