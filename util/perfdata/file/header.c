/* A perf.data file's header, and the table of events that it leads to. */
#include "util/perfdata/file/layout.h"

#include "util/perfdata/file/foreign.h"

#define PIPE_HEADER_BYTES 16
#define FILE_HEADER_BYTES 104
#define FEATURE_BITS	  256
#define MAX_EVENTS	  65536
#define MAX_IDS		  (1U << 21)

struct section {
	uint64_t offset;
	uint64_t size;
};

static struct section take_section(struct cursor *cursor)
{
	struct section section = { .offset = cursor_u64(cursor) };

	section.size = cursor_u64(cursor);
	return section;
}

/* The cursor has failed if the file does not have all of it. */
static struct cursor read_section(struct source *source, struct section section)
{
	if (section.offset > source->size || section.size > source->size - section.offset)
		return (struct cursor){ .offset = section.offset, .failed = true };
	source_seek(source, section.offset);
	return source_take(source, section.size);
}

static struct section section_in_table(struct source *source, uint64_t offset, bool *present)
{
	struct cursor entry =
		read_section(source, (struct section){ offset, sizeof(struct section) });

	*present = !entry.failed;
	return take_section(&entry);
}

enum status recording_add_event(struct recording *recording, struct cursor *attributes)
{
	struct cursor start = *attributes, bytes;
	struct recorded_event event = { .edge = NR_EDGES };
	uint32_t size;

	cursor_u32(&start);
	size = cursor_u32(&start) ?: PERF_ATTR_SIZE_VER0;
	bytes = cursor_part(attributes, size, 1);
	if (bytes.failed || size < PERF_ATTR_SIZE_VER0)
		return fail_corrupt(recording->name, attributes->offset,
				    "an event's attributes cannot have %u bytes", size);
	if (recording->events.nr == MAX_EVENTS)
		return fail_corrupt(recording->name, attributes->offset, "it has over %d events",
				    MAX_EVENTS);
	cursor_copy(&bytes, &event.attr, MIN(size, sizeof(event.attr)));
	event.start = sample_start_of(event.attr.sample_type);
	vec_push(&recording->events, must_copy(&event, sizeof(event)));
	return STATUS_OK;
}

void recording_add_ids(struct recording *recording, struct cursor ids)
{
	while (ids.left >= sizeof(uint64_t) && recording->events_by_id.nr < MAX_IDS) {
		struct recorded_event *event = recording->events.items[recording->events.nr - 1];
		uint64_t id = cursor_u64(&ids);

		if (recording_event(recording, id))
			continue;
		set_add(&recording->events_by_id, hash_number(0, id), event);
		recording->quick_ids[id % QUICK_IDS] = (struct quick_id){ id, event };
	}
}

static enum status ends_in_header(const struct source *source)
{
	if (source->error)
		return source_status(source);
	return fail_cannot("%s is cut short within its header: copy or record it again",
			   source->name);
}

static enum status lies_outside(const struct source *source, uint64_t offset, const char *what)
{
	if (source->error)
		return source_status(source);
	return fail_corrupt(source->name, offset, "%s runs past the end of the file", what);
}

static enum status read_events(struct recording *recording, struct source *source,
			       struct section table, uint64_t entry_size)
{
	enum status status = STATUS_OK;

	if (entry_size < PERF_ATTR_SIZE_VER0 + sizeof(struct section) || entry_size > UINT16_MAX ||
	    table.size % entry_size)
		return fail_corrupt(recording->name, PIPE_HEADER_BYTES,
				    "a table of %" PRIu64 " bytes cannot hold events of %" PRIu64,
				    table.size, entry_size);
	for (uint64_t done = 0; done < table.size && !status; done += entry_size) {
		struct cursor entry =
			read_section(source, (struct section){ table.offset + done, entry_size });
		struct cursor last = cursor_tail(&entry, sizeof(struct section)), ids;

		if (entry.failed)
			return lies_outside(source, entry.offset, "its table of events");
		status = recording_add_event(recording, &entry);
		if (status)
			break;
		ids = read_section(source, take_section(&last));
		if (ids.failed)
			return lies_outside(source, entry.offset, "an event's list of ids");
		recording_add_ids(recording, ids);
	}
	return status;
}

/* A table after the data has a section for each bit that is set. */
static enum status read_features(struct recording *recording, struct source *source,
				 const uint64_t *bits)
{
	uint64_t next = recording->data_end;
	enum status status = STATUS_OK;

	for (uint64_t feature = 0; feature < FEATURE_BITS && !status; feature++) {
		struct section section;
		struct cursor bytes;
		bool present;

		if (!(bits[feature / 64] >> feature % 64 & 1))
			continue;
		section = section_in_table(source, next, &present);
		next += sizeof(section);
		if (!present || section.offset > source->size ||
		    section.size > source->size - section.offset) {
			recording->cut_short = true;
		} else if (feature_is_wanted(feature)) {
			bytes = read_section(source, section);
			status = source_status(source) ?:
					 recording_add_feature(recording, feature, &bytes);
		}
	}
	return status;
}

static enum status read_file_header(struct recording *recording, struct source *source)
{
	struct cursor header = source_take(source, FILE_HEADER_BYTES);
	uint64_t features[FEATURE_BITS / 64] = { 0 }, entry_size;
	struct section events, data;
	enum status status;

	cursor_take(&header, PIPE_HEADER_BYTES);
	entry_size = cursor_u64(&header);
	events = take_section(&header);
	data = take_section(&header);
	take_section(&header);
	cursor_copy(&header, features, sizeof(features));
	if (header.failed)
		return ends_in_header(source);
	status = foreign_check_features(source->name, features) ?:
			 read_events(recording, source, events, entry_size);
	if (status)
		return status;
	if (data.offset < FILE_HEADER_BYTES || data.offset > source->size)
		return fail_corrupt(recording->name, PIPE_HEADER_BYTES,
				    "its data is said to start at %" PRIu64 ", outside the file",
				    data.offset);

	/* perf fills in the size, and writes the features, as it exits. */
	recording->cut_short = !data.size || data.size > source->size - data.offset;
	recording->data_end = recording->cut_short ? source->size : data.offset + data.size;
	if (!recording->cut_short)
		status = read_features(recording, source, features);
	source_seek(source, data.offset);
	return status;
}

enum status recording_read_header(struct recording *recording, struct source *source)
{
	struct cursor start = source_peek(source, PIPE_HEADER_BYTES);
	const void *magic = cursor_take(&start, strlen(PERF_MAGIC));
	uint64_t size = cursor_u64(&start);
	enum status status;

	recording->name = source->name;
	if (start.failed)
		return ends_in_header(source);
	status = foreign_check_magic(source->name, magic) ?:
			 foreign_check_header_size(source->name, size);
	if (status)
		return status;
	if (size == PIPE_HEADER_BYTES) {
		recording->is_pipe = true;
		recording->data_end = UINT64_MAX;
		source_take(source, size);
		return STATUS_OK;
	}
	if (size < FILE_HEADER_BYTES)
		return fail_corrupt(source->name, strlen(PERF_MAGIC),
				    "a header cannot have %" PRIu64 " bytes", size);
	return source_make_seekable(source) ?: read_file_header(recording, source);
}

void recording_free(struct recording *recording)
{
	vec_for_each(event, &recording->events)
		free(*event);
	vec_free(&recording->events);
	set_free(&recording->events_by_id, NULL);
	set_free(&recording->cpus, NULL);
	free(recording->release);
	free(recording->arch);
	strings_free(&recording->command);
	vec_for_each(file, &recording->files)
		free(file->path);
	vec_free(&recording->files);
	free(recording->kernel.name);
	vec_for_each(module, &recording->modules)
		free(module->name);
	vec_free(&recording->modules);
}
