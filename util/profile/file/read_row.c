#include "util/profile/file/read_row.h"

#include <inttypes.h>

#include "util/base/text.h"
#include "util/profile/file.h"
#include "util/profile/types.h"

static uint32_t line_at(struct reading *reading, const struct node *object)
{
	return (uint32_t)MAX(id_at(reading, object, "line"), 0);
}

static enum missing missing_at(struct reading *reading, const struct node *object,
			       const char *field)
{
	return object ? missing_of_name(optional_text_at(reading, object, field)) : MISSING_NONE;
}

/* The first choice has no name, and a later release's is as good as that one. */
static unsigned int choice_at(struct reading *reading, const struct node *object, const char *field,
			      const char *const *names, unsigned int nr)
{
	const char *name = optional_text_at(reading, object, field);

	for (unsigned int choice = 0; name && choice < nr; choice++)
		if (text_compare(name, names[choice]) == 0)
			return choice;
	return 0;
}

static const struct frame *read_frame(struct reading *reading, const struct node *object)
{
	struct frame frame = {
		.function = optional_text_at(reading, object, "function"),
		.dso = optional_text_at(reading, object, "dso"),
		.build_id = optional_text_at(reading, object, "build_id"),
		.file = optional_text_at(reading, object, "file"),
		.line = line_at(reading, object),
		.address = hex_at(reading, object, "address"),
		.language = choice_at(reading, object, "language", language_names, NR_LANGUAGES),
		.inlined = flag_at(object, "inlined"),
		.kernel = flag_at(object, "kernel"),
	};

	if (!node_is(object, NODE_OBJECT))
		complain(reading, "frames", "holds something that is not a frame");
	frame.missing = missing_at(reading, object, frame.function ? "missing_line" : "missing");
	frame.offset = frame.function || value_at(object, "offset") ?
			       count_at(reading, object, "offset") :
			       hex_at(reading, object, "addr");
	return pool_frame(&reading->profile->pool, &frame);
}

/* A list of names as one text, escaped, for the caller to free. NULL if there are none. */
static char *read_names(struct reading *reading, const struct node *object, const char *field,
			const char *separator)
{
	const struct node *list = optional(reading, object, field, NODE_ARRAY);
	char *text = NULL;
	size_t size;
	FILE *stream;

	if (!node_items(list))
		return NULL;
	/* A stream, because appending to a string takes the square of a long list's length. */
	stream = must(open_memstream(&text, &size));
	node_for_each(name, list) {
		AUTO_FREE char *escaped = text_escaped(node_text(name) ?: "");

		if (!node_text(name))
			complain(reading, field, "holds something that is not a name");
		fprintf(stream, "%s%s", name == list + 1 ? "" : separator, escaped);
	}
	must_close_memory(stream);
	return text;
}

const struct stack *read_stack(struct reading *reading, const struct node *object)
{
	const struct node *list = typed(reading, object, "frames", NODE_ARRAY);
	AUTO_FREE const struct frame **frames = must_alloc(node_items(list), sizeof(void *));
	AUTO_FREE char *skipped = read_names(reading, object, "skipped", "\n");
	size_t nr = 0;

	node_for_each(frame, list)
		frames[nr++] = read_frame(reading, frame);
	return pool_stack_after(&reading->profile->pool, skipped, frames, nr,
				flag_at(object, "truncated"),
				missing_at(reading, object, "missing"));
}

static void read_type(struct reading *reading, const struct node *object, struct entry *entry)
{
	const char *name = text_at(reading, object, "type");
	const char *space = optional_text_at(reading, object, "space") ?: "kernel";
	struct stack_pool *pool = &reading->profile->pool;

	if (strcmp(name, "mixed") == 0)
		entry->types = (strcmp(space, "user") != 0 ? TYPES_KERNEL : 0) |
			       (strcmp(space, "kernel") != 0 ? TYPES_USER : 0);
	else
		entry->types = types_of_name(name) & ~TYPE_MUTEX_SPIN;
	if (strcmp(space, "mixed") != 0)
		entry->types = types_in_space(
			entry->types, strcmp(space, "user") == 0 ? TYPES_USER : TYPES_KERNEL);
	entry->kind = pool_string(pool, optional_text_at(reading, object, "kind"));
	entry->via = pool_string(pool, optional_text_at(reading, object, "via"));
	if (entry->types)
		return;
	entry->types = TYPE_BIT(strcmp(space, "user") == 0 ? LOCK_FUTEX : LOCK_UNKNOWN);
	entry->later_type =
		(struct later_type){ pool_string(pool, name), pool_string(pool, space) };
}

static struct label read_label(struct reading *reading, const struct node *object, enum key key,
			       const struct entry *entry)
{
	const struct key_info *fields = &all_keys[key];
	int32_t pid = key == KEY_OWNER	 ? entry->owner_tid :
		      key == KEY_TASK	 ? entry->tid :
		      key == KEY_PROCESS ? entry->pid :
					   NO_ID;
	struct label label = {
		.dso = pool_string(&reading->profile->pool,
				   optional_text_at(reading, object, fields->dso_field)),
		.id = hex_at(reading, object, fields->id_field),
	};

	if (key == KEY_TYPE) {
		label.name = must_strdup(entry_type_name(entry));
	} else if (key == KEY_ADDR) {
		const char *lock = optional_text_at(reading, object, "lock");

		if (!lock)
			text_at(reading, object, "addr");
		label.name = lock ? text_escaped(lock) : must_format("0x%" PRIx64, entry->addr);
		label.id = hex_at(reading, object, "lock_id") ?: entry->addr;
	} else if (key == KEY_LOCK) {
		label.name =
			text_escaped(optional_text_at(reading, object, "lock") ?: NAME_UNNAMED);
	} else {
		label.name = text_escaped(text_at(reading, object, fields->field));
	}
	if (key == KEY_CALLER) {
		label.file = pool_string(&reading->profile->pool,
					 optional_text_at(reading, object, "file"));
		label.line = line_at(reading, object);
	}
	/* The ids are optional, and the PIDs then tell tasks apart. */
	if (!label.id && pid != NO_ID)
		label.id = hash_number(0, (uint64_t)pid);
	return label;
}

static const char *read_candidates(struct reading *reading, const struct node *object)
{
	AUTO_FREE char *text = read_names(reading, object, "candidates", ", ");

	return text && *text ? pool_string(&reading->profile->pool, text) : NULL;
}

static void read_gaps(struct reading *reading, const struct node *object, struct entry *entry)
{
	const struct node *reasons = optional(reading, object, "missing", NODE_OBJECT);
	const struct node *place = optional(reading, object, "lock_place", NODE_OBJECT);
	struct frame frame = { .missing = missing_at(reading, reasons, key_name(KEY_LOCK)) };

	for (enum key key = 0; reasons && key < NR_KEYS; key++)
		if (entry->labels[key].name && key_is_code(key))
			entry->labels[key].missing = missing_at(reading, reasons, key_name(key));
	if (place) {
		frame.dso = text_at(reading, place, "dso");
		frame.build_id = optional_text_at(reading, place, "build_id");
		frame.address = hex_at(reading, place, "address");
	}
	if (frame.missing && keys_name_locks(&reading->profile->keys))
		entry->lock_place = pool_frame(&reading->profile->pool, &frame);
}

struct entry *read_row(struct reading *reading, const struct node *object, bool unsure)
{
	const struct keys *keys = &reading->profile->keys;
	struct entry like = {
		.tid = id_at(reading, object, "tid"),
		.pid = id_at(reading, object, "pid"),
		.owner_tid = id_at(reading, object, "owner_tid"),
		.addr = hex_at(reading, object, "addr"),
		.derived = flag_at(object, "derived"),
		.unsure = unsure,
		.evidence = unsure ? choice_at(reading, object, "evidence", evidence_names,
					       NR_EVIDENCES) :
				     EVIDENCE_NONE,
		.object = pool_string(&reading->profile->pool,
				      optional_text_at(reading, object, "object")),
	};

	read_type(reading, object, &like);
	for (size_t i = 0; i < keys->nr; i++)
		like.labels[keys->items[i]] = read_label(reading, object, keys->items[i], &like);
	if (keys_name_locks(keys))
		like.candidates = read_candidates(reading, object);
	read_gaps(reading, object, &like);
	if (entry_has_ids(&like))
		like.boot = pool_string(&reading->profile->pool,
					optional_text_at(reading, object, "boot_id"));
	return profile_row(reading->profile, &like);
}
