#include "util/profile/blocked.h"

#include "util/base/text.h"
#include "util/profile/json_value.h"
#include "util/profile/types.h"

#define OTHERS_TO_PRINT 10

static json_t *list_of(const struct profile *profile)
{
	return json_object_get(profile->meta, "blocked");
}

void blocked_add(struct profile *profile, const struct entry *wait, uint64_t ns,
		 unsigned int deadlock)
{
	json_t *item = must(json_object());

	json_put(item, "comm", json_text(wait->labels[KEY_TASK].name));
	json_put(item, "tid", json_id(wait->tid));
	json_put(item, "type", json_text(types_name(wait->types)));
	json_put(item, "addr", json_hex(wait->addr));
	json_put(item, "lock", json_text(entry_lock_name(wait)));
	json_put(item, "owner", json_text(wait->labels[KEY_OWNER].name));
	json_put(item, "owner_tid", json_id(wait->owner_tid));
	json_put(item, "wait_ns", json_count(ns));
	json_put(item, "deadlock", deadlock ? json_count(deadlock) : json_null());
	if (!list_of(profile))
		profile_set_meta(profile, "blocked", must(json_array()));
	json_push(list_of(profile), item);
}

size_t blocked_count(const struct profile *profile)
{
	return json_array_size(list_of(profile));
}

static json_int_t number_at(const json_t *item, const char *name)
{
	return json_integer_value(json_object_get(item, name));
}

static const char *text_at(const json_t *item, const char *name)
{
	return json_string_value(json_object_get(item, name));
}

size_t blocked_list_deadlocked(const json_t *list)
{
	const json_t *item;
	size_t i, count = 0;

	json_array_foreach(list, i, item)
		count += number_at(item, "deadlock") != 0;
	return count;
}

size_t blocked_in_deadlock(const struct profile *profile)
{
	return blocked_list_deadlocked(list_of(profile));
}

static void print_task(FILE *stream, const json_t *item, const char *name, const char *id)
{
	fputs(text_at(item, name) ?: NAME_UNKNOWN, stream);
	if (number_at(item, id))
		fprintf(stream, " (%" JSON_INTEGER_FORMAT ")", number_at(item, id));
}

static void print_wait(FILE *stream, const json_t *item)
{
	const char *lock = text_at(item, "lock") ?: text_at(item, "addr");

	fputs("  ", stream);
	print_task(stream, item, "comm", "tid");
	fprintf(stream, " has waited %s for %s (%s), held by ",
		text_of_time((uint64_t)number_at(item, "wait_ns")).text, lock ?: NAME_UNKNOWN,
		text_at(item, "type") ?: NAME_UNKNOWN);
	print_task(stream, item, "owner", "owner_tid");
	fputc('\n', stream);
}

void blocked_print(FILE *stream, const struct profile *profile)
{
	json_int_t heading = -1;
	size_t i, others = 0;
	const json_t *item;

	json_array_foreach(list_of(profile), i, item) {
		json_int_t deadlock = number_at(item, "deadlock");

		if (deadlock != heading)
			fputs(deadlock ? "\nDeadlock:\n" : "\nStill waiting at the end:\n", stream);
		heading = deadlock;
		if (deadlock || ++others <= OTHERS_TO_PRINT)
			print_wait(stream, item);
	}
	if (others > OTHERS_TO_PRINT)
		fprintf(stream, "  and %zu more, which --format json lists\n",
			others - OTHERS_TO_PRINT);
}
