/*
 * The figures by name. This one table drives -F, -k, the sort order and the figures in every
 * format: a new figure is one row and one function.
 */
#ifndef UTIL_PROFILE_FIELDS_H
#define UTIL_PROFILE_FIELDS_H

#include "util/profile/profile.h"

struct field {
	const char *name;
	const char *alias;     /* perf's name, where it differs */
	const char *json_name; /* also the CSV header */
	const char *title;     /* the column's header in text */
	bool is_time;
	bool is_typical; /* of a typical wait, so it rises when the shortest are taken away */
	uint64_t (*value)(const struct figures *figures);
};

#define NR_FIELDS 9
extern const struct field all_fields[NR_FIELDS];

/* In the order given, without repeats. */
struct fields {
	const struct field *items[NR_FIELDS];
	size_t nr;
};

/* Returns NULL for a name that is not a figure. */
const struct field *field_of_name(const char *name);
bool fields_have(const struct fields *fields, const struct field *field);
void fields_add(struct fields *fields, const struct field *field);
/* Adds a comma-separated list of names. */
enum status fields_parse(const char *list, struct fields *fields);

/*
 * Puts the entries, and each one's stacks, in a total order: largest first by the fields (by
 * wait_total if there are none), then by name, type and id.
 */
void profile_sort(struct profile *profile, const struct fields *by);

#endif
