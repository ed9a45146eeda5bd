/*
 * Split DWARF. A program keeps only a skeleton of each unit, with its lines, and the functions and
 * their inlining are in a .dwo file, or in a .dwp package of many. libdw would open whatever path
 * the skeleton names, with no checks, and older versions know no packages. So lockstat finds the
 * unit itself, and shows libdw just that unit's part of each section.
 */
#ifndef UTIL_SYMBOL_DSO_LINES_SPLIT_H
#define UTIL_SYMBOL_DSO_LINES_SPLIT_H

#include "util/symbol/dso/image.h"

struct split_unit;

/*
 * Finds the rest of a skeleton that is in image_source_dwarf(), and checks its id. Returns NULL if
 * there is none, or else a unit for the caller to free, with its entry in *die.
 */
struct split_unit *split_unit_open(struct image *image, Dwarf_Die *skeleton, Dwarf_Die *die);
void split_unit_free(struct split_unit *unit);

#endif
