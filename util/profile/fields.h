/* The rows of FIGURES by name, for -F, -k, the sort order and every format. */
#ifndef UTIL_PROFILE_FIELDS_H
#define UTIL_PROFILE_FIELDS_H

#include "util/profile/profile.h"

struct field {
	const char *name;
	const char *alias;     /* perf's name, where it differs */
	const char *json_name; /* also the CSV header */
	const char *title;     /* the column's header in text */
	bool is_time;
	bool is_typical;
	unsigned int needs; /* NEEDS_HOLDERS, NEEDS_CAUSES or 0 */
	uint64_t (*value)(const struct figures *figures);
};

#define FIELD_NUMBER(name, ...) FIELD_OF_##name,

enum {
	FIGURES(FIELD_NUMBER, FIELD_NUMBER) NR_FIELDS
};

extern const struct field all_fields[NR_FIELDS];

/* In the order given, without repeats. */
struct fields {
	const struct field *items[NR_FIELDS];
	size_t nr;
};

/* Returns NULL for a name that is not a figure. */
const struct field *field_of_name(const char *name);
/* Returns fields->nr if it is not there. */
size_t fields_place(const struct fields *fields, const struct field *field);
void fields_add(struct fields *fields, const struct field *field);
/* Adds a comma-separated list of names. */
enum status fields_parse(const char *list, struct fields *fields);

static inline bool field_is_measured(const struct field *field, const struct meta *meta)
{
	return !field->needs || (field->needs & NEEDS_HOLDERS ? meta->holds : meta->causes);
}

/* Refuses a figure that the profile of that name lacks, or for NULL, that a run will. */
enum status field_check(const struct field *field, const struct meta *meta, const char *name);
enum status fields_check(const struct fields *fields, const struct meta *meta, const char *name);

/* A row's wait_total, less for an unsure row whose evidence is weak. */
uint64_t entry_weight(const struct entry *entry);
/*
 * Puts the entries, and each one's stacks, in a total order: largest first by the fields (by
 * entry_weight() if there are none), then by name, type and id.
 */
void profile_sort(struct profile *profile, const struct fields *by);

#endif
