/* The runtime's record of a Go module, which has the addresses that its table counts from. */
#ifndef UTIL_SYMBOL_DSO_GO_MODULE_H
#define UTIL_SYMBOL_DSO_GO_MODULE_H

#include "util/symbol/dso/image.h"

#define GO_1_18 0xfffffff0U
#define GO_1_20 0xfffffff1U

/* The start of the table. Each of its parts is given as an offset from here. */
struct go_header {
	uint32_t version;
	uint16_t zero;
	uint8_t instruction_unit;
	uint8_t pointer_size;
	uint64_t nr_functions;
	uint64_t nr_files;
	uint64_t text; /* 0 where it is relocated at run time, and since Go 1.26 */
	uint64_t names;
	uint64_t units;
	uint64_t files;
	uint64_t series;
	uint64_t functions;
};

#define GO_TEXT_WORD 22
/* The word that has the address of the functions' data moves from one release to the next. */
#define GO_FIRST_DATA_WORD 38
#define GO_MODULE_WORDS	   48

struct go_module {
	uint64_t words[GO_MODULE_WORDS];
};

/* The module of the table at that address, or all zeros. */
struct go_module go_module_find(struct image *image, uint64_t table,
				const struct go_header *header);

#endif
