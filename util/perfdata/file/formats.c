/* The lock tracepoints' formats, from a file's tracing data or from the running kernel. */
#include "util/perfdata/file/recording.h"

#include <ctype.h>
#include <event-parse.h>

#include "util/base/file.h"

#define TRACING_MAGIC	 "\027\010\104tracing"
#define FORMAT_MAX_BYTES 65536
#define LOCK_SYSTEM	 "lock"

static const struct {
	const char *name;
	const char *value;
} tracepoints[NR_EDGES] = {
	[EDGE_BEGIN] = { "contention_begin", "flags" },
	[EDGE_END] = { "contention_end", "ret" },
};

static bool find_field(struct tep_event *event, const char *name, struct raw_field *found)
{
	const struct tep_format_field *field = tep_find_any_field(event, name);

	if (!field || field->offset < 0 || field->offset > UINT16_MAX ||
	    (field->size != 1 && field->size != 2 && field->size != 4 && field->size != 8))
		return false;
	*found = (struct raw_field){ (uint32_t)field->offset, (uint32_t)field->size };
	return true;
}

/*
 * The fields alone, for the caller to free, or NULL. libtraceevent trusts its input, so it is not
 * shown the C expression that prints the event, or any character that such fields do not have.
 */
static char *without_printing(struct cursor text)
{
	const char *end = memmem(text.at, text.left, "\nprint fmt:", strlen("\nprint fmt:"));
	const char *start = (const char *)text.at;

	if (!end || end - start > FORMAT_MAX_BYTES)
		return NULL;
	for (const char *c = start; c < end; c++)
		if (!*c || !isascii(*c) || !(isalnum(*c) || strchr("_*:;[] \t\n", *c)))
			return NULL;
	return must_format("%.*s\nprint fmt: \"\"\n", (int)(end - start), start);
}

static bool parse_format(struct cursor text, enum edge edge, struct lock_format *format)
{
	AUTO_FREE char *fields = without_printing(text);
	struct tep_handle *parser = must(tep_alloc());
	struct tep_event *event = NULL;

	tep_set_loglevel(TEP_LOG_NONE);
	format->known =
		fields &&
		tep_parse_format(parser, &event, fields, strlen(fields), LOCK_SYSTEM) == 0 &&
		find_field(event, "common_flags", &format->context) &&
		find_field(event, "common_pid", &format->task) &&
		find_field(event, "lock_addr", &format->lock) &&
		find_field(event, tracepoints[edge].value, &format->value);
	if (format->known)
		format->id = (uint64_t)event->id;
	tep_free(parser);
	return format->known;
}

static enum edge edge_of_format(struct cursor text)
{
	for (enum edge edge = 0; edge < NR_EDGES; edge++) {
		AUTO_FREE char *line = must_format("name: %s\n", tracepoints[edge].name);
		struct cursor rest = text;
		const void *start = cursor_take(&rest, strlen(line));

		if (start && memcmp(start, line, strlen(line)) == 0)
			return edge;
	}
	return NR_EDGES;
}

static struct cursor take_file(struct cursor *bytes)
{
	return cursor_part(bytes, cursor_u64(bytes), 1);
}

static enum status read_system(struct recording *recording, const char *system,
			       struct cursor *bytes)
{
	for (uint32_t count = cursor_u32(bytes); count && !bytes->failed; count--) {
		struct cursor text = take_file(bytes);
		enum edge edge = strcmp(system, LOCK_SYSTEM) == 0 ? edge_of_format(text) : NR_EDGES;

		if (edge != NR_EDGES && !parse_format(text, edge, &recording->formats[edge]))
			return fail_corrupt(recording->name, bytes->offset,
					    "the format of lock:%s lacks a field or is not valid",
					    tracepoints[edge].name);
	}
	return STATUS_OK;
}

enum status recording_add_tracing_data(struct recording *recording, struct cursor *bytes)
{
	const void *magic = cursor_take(bytes, strlen(TRACING_MAGIC));
	enum status status;

	if (!magic || memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)) != 0)
		return fail_corrupt(recording->name, bytes->offset,
				    "its tracing data does not start as such data does");
	cursor_string(bytes);  /* the version */
	cursor_take(bytes, 6); /* the byte order, and the sizes of a long and a page */
	for (int header = 0; header < 2; header++) {
		cursor_string(bytes);
		take_file(bytes);
	}
	status = read_system(recording, "ftrace", bytes);
	for (uint32_t count = cursor_u32(bytes); count && !bytes->failed && !status; count--) {
		const char *system = cursor_string(bytes);

		status = read_system(recording, system, bytes);
	}
	recording->has_tracing_data = true;
	return status;
}

bool recording_add_running_formats(struct recording *recording)
{
	static const char *const mounts[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };

	for (enum edge edge = 0; edge < NR_EDGES; edge++) {
		array_for_each(mount, mounts) {
			AUTO_FREE char *path = must_format("%s/events/" LOCK_SYSTEM "/%s/format",
							   *mount, tracepoints[edge].name);
			size_t size;
			AUTO_FREE char *text = file_read(path, FORMAT_MAX_BYTES, &size);

			if (text && parse_format(cursor_over(text, size, 0), edge,
						 &recording->formats[edge]))
				break;
		}
	}
	return recording->formats[EDGE_BEGIN].known && recording->formats[EDGE_END].known;
}

void recording_find_locks(struct recording *recording)
{
	vec_for_each(item, &recording->events) {
		struct recorded_event *event = *item;

		for (enum edge edge = 0; edge < NR_EDGES; edge++)
			/* If one is recorded twice, the second would double each wait. */
			if (event->attr.type == PERF_TYPE_TRACEPOINT &&
			    recording->formats[edge].known &&
			    event->attr.config == recording->formats[edge].id &&
			    !recording_attr(recording, edge))
				event->edge = edge;
	}
}

const struct perf_event_attr *recording_attr(const struct recording *recording, enum edge edge)
{
	vec_for_each(event, &recording->events)
		if ((*event)->edge == edge)
			return &(*event)->attr;
	return NULL;
}
