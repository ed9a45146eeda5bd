/* What a perf.data file says about the machine and the command that it was recorded with. */
#include "util/perfdata/file/recording.h"

#include "bpf/abi/tables.h"

#define RECORD_HEADER_BYTES    8
#define MISC_HAS_BUILD_ID_SIZE (1U << 15)
#define ANY		       UINT64_MAX

/* A length, then that many bytes of text and padding. */
static const char *take_text(struct cursor *bytes)
{
	struct cursor padded = cursor_part(bytes, cursor_u32(bytes), 1);
	const char *text = cursor_string(&padded);

	bytes->failed |= padded.failed;
	return text;
}

static enum status replace_text(char **text, struct cursor *bytes)
{
	free(*text);
	*text = must_strdup(take_text(bytes));
	return STATUS_OK;
}

static enum status read_release(struct recording *recording, struct cursor *bytes)
{
	return replace_text(&recording->release, bytes);
}

static enum status read_arch(struct recording *recording, struct cursor *bytes)
{
	return replace_text(&recording->arch, bytes);
}

static enum status read_cpus(struct recording *recording, struct cursor *bytes)
{
	cursor_u32(bytes); /* how many there could be */
	recording->nr_cpus = cursor_u32(bytes);
	return STATUS_OK;
}

static enum status read_command(struct recording *recording, struct cursor *bytes)
{
	strings_free(&recording->command);
	for (uint32_t words = cursor_u32(bytes); words && !bytes->failed; words--)
		strings_add(&recording->command, take_text(bytes));
	return STATUS_OK;
}

static enum status read_clocks(struct recording *recording, struct cursor *bytes)
{
	cursor_u64(bytes); /* a version and the clock's id */
	recording->wall_clock = cursor_u64(bytes);
	recording->sample_clock = cursor_u64(bytes);
	return STATUS_OK;
}

static enum status refuse_directory(struct recording *recording, struct cursor *bytes UNUSED)
{
	return fail_cannot(
		"%s is only a part of a directory from perf record --threads: record without that option",
		recording->name);
}

void recording_add_build_id(struct recording *recording, uint16_t misc, struct cursor *record)
{
	uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct built_file file;
	const char *path;
	const void *id;
	size_t size;

	cursor_u32(record); /* which virtual machine */
	id = cursor_take(record, BUILD_ID_BYTES);
	size = cursor_u8(record);
	cursor_take(record, 3);
	path = cursor_string(record);
	if (record->failed)
		return;
	file.build_id = build_id_of_bytes(
		id, misc & MISC_HAS_BUILD_ID_SIZE ? MIN(size, BUILD_ID_BYTES) : BUILD_ID_BYTES);
	/* perf names the kernel by its image, if it found one. */
	if (mode == PERF_RECORD_MISC_KERNEL &&
	    (strcmp(path, PERF_KERNEL_NAME) == 0 || strstr(basename(path), "vmlinux"))) {
		recording->kernel_build = file.build_id;
	} else if (mode == PERF_RECORD_MISC_USER) {
		file.path = must_strdup(path);
		vec_push(&recording->files, file);
	}
}

static enum status read_build_ids(struct recording *recording, struct cursor *bytes)
{
	while (bytes->left) {
		struct cursor record;
		uint16_t misc;

		cursor_u32(bytes);
		misc = cursor_u16(bytes);
		record = cursor_part(bytes, (uint64_t)cursor_u16(bytes) - RECORD_HEADER_BYTES, 1);
		recording_add_build_id(recording, misc, &record);
		bytes->failed |= record.failed;
	}
	return STATUS_OK;
}

static const struct feature {
	const char *name;
	enum status (*read)(struct recording *recording, struct cursor *bytes);
} features[] = {
	[FEATURE_TRACING_DATA] = { "tracing data", recording_add_tracing_data },
	[2] = { "table of build ids", read_build_ids },
	[4] = { "kernel release", read_release },
	[6] = { "architecture", read_arch },
	[7] = { "count of CPUs", read_cpus },
	[11] = { "command line", read_command },
	[24] = { "directory format", refuse_directory },
	[29] = { "clock data", read_clocks },
};

bool feature_is_wanted(uint64_t feature)
{
	return feature < ARRAY_SIZE(features) && features[feature].read;
}

enum status recording_add_feature(struct recording *recording, uint64_t feature,
				  struct cursor *bytes)
{
	enum status status;

	if (!feature_is_wanted(feature))
		return STATUS_OK;
	status = features[feature].read(recording, bytes);
	if (!status && bytes->failed)
		return fail_corrupt(recording->name, bytes->offset,
				    "its %s does not fit its section", features[feature].name);
	return status;
}

void recording_add_id_index(struct recording *recording, struct cursor *record)
{
	struct cursor entries = cursor_part(record, cursor_u64(record), 4 * sizeof(uint64_t));

	while (entries.left) {
		const struct recorded_event *event =
			recording_event(recording, cursor_u64(&entries));
		uint64_t cpu, task;

		cursor_u64(&entries); /* which ring buffer */
		cpu = cursor_u64(&entries);
		task = cursor_u64(&entries);
		if (!event || event->attr.type != PERF_TYPE_TRACEPOINT)
			continue;
		recording->follows_tasks |= task != ANY;
		if (cpu < MAX_CPUS)
			set_add_once(&recording->cpus, hash_number(0, cpu), recording);
	}
}

bool recording_lacks_cpus(const struct recording *recording)
{
	return recording->cpus.nr && recording->cpus.nr < recording->nr_cpus;
}

/* One path with two ids was replaced during the recording, and nothing tells which was when. */
const char *recording_build_id(const struct recording *recording, const char *path)
{
	const char *found = NULL;

	vec_for_each(file, &recording->files) {
		if (strcmp(file->path, path) != 0 || !file->build_id.text[0])
			continue;
		if (found && strcmp(found, file->build_id.text) != 0)
			return NULL;
		found = file->build_id.text;
	}
	return found;
}
