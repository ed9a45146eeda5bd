#include "util/perfdata/user_code.h"

#include "util/arch/ports.h"
#include "util/perfdata/kernel.h"
#include "util/symbol/proc_maps.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

struct user_code {
	const struct recording *recording;
	uint64_t recorded_at;
	bool same_kernel;
	struct dso_wants wants;
	struct processes *processes;
	struct unwinder unwinder;
};

/* NULL if lockstat has no port to it. */
static const struct arch *arch_of(const struct recording *recording)
{
	return arch_named(recording->arch ?: arch_native()->name);
}

bool user_stacks_are_copied(const struct recording *recording, const struct perf_event_attr *attr)
{
	const struct arch *arch = arch_of(recording);

	return arch && attr->sample_type & PERF_SAMPLE_REGS_USER &&
	       attr->sample_type & PERF_SAMPLE_STACK_USER &&
	       (attr->sample_regs_user & arch->perf_registers) == arch->perf_registers;
}

static void take_copy(const struct arch *arch, uint64_t mask, struct sample *sample,
		      struct user_words *user)
{
	size_t stack_words = sample->user_stack.left / sizeof(uint64_t);

	for (size_t i = 0; i < MAX_REGISTERS; i++) {
		uint64_t value = mask >> i & 1 ? cursor_u64(&sample->user_registers) : 0;

		if (arch->perf_registers >> i & 1)
			user->words[arch->perf_to_dwarf[i]] = value;
	}
	if (stack_words)
		cursor_copy(&sample->user_stack, user->words + MAX_REGISTERS,
			    stack_words * sizeof(uint64_t));
	user->part = USER_COPY;
	user->nr = MAX_REGISTERS + stack_words;
}

void user_words_take_chain(struct cursor *chain, size_t room, struct user_words *user)
{
	for (user->nr = 0; chain->left && user->nr < MAX_FRAMES; user->nr++) {
		user->words[user->nr] = cursor_u64(chain);
		if (user->words[user->nr] >= PERF_CONTEXT_MAX)
			break;
	}
	user->part = user->nr >= MIN(room, MAX_FRAMES) ? USER_CHAIN_CUT :
		     user->nr			       ? USER_CHAIN :
							 USER_NONE;
}

void user_words_take(const struct recording *recording, const struct perf_event_attr *attr,
		     struct sample *sample, size_t room, struct user_words *user)
{
	struct cursor *chain = &sample->callchain;
	uint64_t context;

	user->nr = 0;
	if (user_stacks_are_copied(recording, attr)) {
		user->part = USER_NONE;
		if (sample->user_registers.left)
			take_copy(arch_of(recording), attr->sample_regs_user, sample, user);
		return;
	}
	context = cursor_u64(chain);
	if (context == PERF_CONTEXT_USER && cursor_word_at(chain, 0, 0) == CONTEXT_USER_DEFERRED)
		context = cursor_u64(chain);
	if (context == CONTEXT_USER_DEFERRED && chain->left) {
		user->part = USER_DEFERRED;
		user->words[user->nr++] = cursor_u64(chain);
		return;
	}
	user_words_take_chain(context == PERF_CONTEXT_USER ? chain : &(struct cursor){ 0 }, room,
			      user);
}

struct user_code *user_code_new(const struct recording *recording, uint64_t recorded_at,
				bool same_kernel, bool lines, struct processes *processes)
{
	struct user_code *code = must_alloc(1, sizeof(*code));

	*code = (struct user_code){
		recording, recorded_at, same_kernel, { .lines = lines }, .processes = processes
	};
	return code;
}

void user_code_free(struct user_code *code)
{
	if (!code)
		return;
	unwinder_free(&code->unwinder);
	free(code);
}

static struct dso *find_dso(struct user_code *code, const struct map_event *event)
{
	struct dsos *dsos = processes_dsos(code->processes);
	const char *path = event->path;
	const char *build_id = *event->build_id.text ? event->build_id.text :
						       recording_build_id(code->recording, path);
	bool is_vdso = strcmp(path, "[vdso]") == 0;

	if (is_vdso && code->same_kernel && event->start > UINT32_MAX)
		return dsos_vdso(dsos);
	if (!is_vdso && !mapping_names_a_file(path))
		return NULL;
	if (build_id) {
		AUTO_FREE char *cached = perf_cache_path(build_id, is_vdso ? "vdso" : "elf");

		return dsos_get_build(dsos, path, build_id, cached);
	}
	return dsos_get(dsos, &(struct mapped_file){ .path = path,
						     .device = event->device,
						     .inode = event->inode,
						     .mapped_at = code->recorded_at });
}

static struct address_space *space_of(struct user_code *code, uint64_t process)
{
	return processes_of(code->processes, (struct process_id){ .id = process })->space;
}

void user_code_map(struct user_code *code, uint64_t process, const struct map_event *event)
{
	struct address_space *space = space_of(code, process);
	struct dso *dso = find_dso(code, event);

	if (dso)
		address_space_map(space, event->start, event->start + event->size, event->offset,
				  dso);
	else
		address_space_cover(space, event->start, event->start + event->size);
	processes_settle(code->processes, &code->wants);
}

/* The kernel follows the frame pointer through code that uses it for data, so the chain ends
 * outside code. */
static size_t place_chain(struct address_space *space, const struct begin_event *begin,
			  struct user_frame *frames, bool *truncated)
{
	*truncated = begin->user_part == USER_CHAIN_CUT;
	for (size_t i = 0; i < begin->user_words; i++) {
		bool is_return = i > 0;
		struct place place = address_space_code(space, begin->user[i] - is_return);

		frames[i] = unwind_nowhere(space);
		if (!place.dso) {
			*truncated = true;
			return i ?: 1;
		}
		frames[i] = (struct user_frame){ place.dso, place.at + is_return, is_return,
						 MISSING_NONE };
	}
	return begin->user_words;
}

const struct raw_user_stack *user_code_stack(struct user_code *code, uint64_t process,
					     const struct begin_event *begin, struct tally *tally)
{
	struct user_frame frames[MAX_FRAMES];
	struct address_space *space;
	bool truncated;
	size_t nr;

	if (begin->user_part == USER_NONE || begin->user_part == USER_DEFERRED)
		return NULL;
	space = space_of(code, process);
	if (begin->user_part == USER_COPY) {
		const struct arch *arch = arch_of(code->recording);
		struct stack_copy copy = { arch, begin->user, begin->user + MAX_REGISTERS,
					   (begin->user_words - MAX_REGISTERS) * sizeof(uint64_t),
					   arch->in_system_call &&
						   arch->in_system_call(begin->user) };

		nr = unwind(&code->unwinder, space, &copy, frames, ARRAY_SIZE(frames), &truncated,
			    NULL);
	} else {
		nr = place_chain(space, begin, frames, &truncated);
	}
	processes_settle(code->processes, &code->wants);
	return store_user_stack(&tally->store, frames, nr, truncated);
}
