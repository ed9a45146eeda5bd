#include "util/perfdata/user_code.h"

#include "bpf/lock_data.h"
#include "util/base/clock.h"
#include "util/base/text.h"
#include "util/perfdata/kernel.h"

#define DWARF_RCX 2
#define DWARF_RIP 16
/* rax to rip, then r8 to r15, among the bits of x86-64's sample_regs_user. */
#define NEEDED_REGISTERS 0xff01ffULL

struct user_code {
	const struct recording *recording;
	uint64_t recorded_at;
	bool same_kernel;
	struct dso_wants wants;
	struct dsos *dsos;
	struct unwinder *unwinder;
	struct address_space *no_mappings;
};

bool user_stacks_are_copied(const struct recording *recording, const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_REGS_USER &&
	       attr->sample_type & PERF_SAMPLE_STACK_USER &&
	       (attr->sample_regs_user & NEEDED_REGISTERS) == NEEDED_REGISTERS &&
	       strcmp(recording->arch ?: "x86_64", "x86_64") == 0;
}

static void take_copy(uint64_t mask, struct sample *sample, struct user_words *user)
{
	/* DWARF's number for each of perf's. */
	static const uint8_t numbers[] = {
		0, 3, 2, 1, 4, 5, 6, 7, 16, [16] = 8, 9, 10, 11, 12, 13, 14, 15
	};
	size_t stack_words = sample->user_stack.left / sizeof(uint64_t);

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		uint64_t value = mask >> i & 1 ? cursor_u64(&sample->user_registers) : 0;

		if (NEEDED_REGISTERS >> i & 1)
			user->words[numbers[i]] = value;
	}
	if (stack_words)
		cursor_copy(&sample->user_stack, user->words + UNWIND_REGISTERS,
			    stack_words * sizeof(uint64_t));
	user->part = USER_COPY;
	user->nr = UNWIND_REGISTERS + stack_words;
}

void user_words_take(const struct recording *recording, const struct perf_event_attr *attr,
		     struct sample *sample, size_t room, struct user_words *user)
{
	struct cursor *chain = &sample->callchain;

	user->nr = 0;
	if (user_stacks_are_copied(recording, attr)) {
		user->part = USER_NONE;
		if (sample->user_registers.left)
			take_copy(attr->sample_regs_user, sample, user);
		return;
	}
	if (cursor_u64(chain) == PERF_CONTEXT_USER) {
		while (chain->left && user->nr < MAX_FRAMES) {
			user->words[user->nr] = cursor_u64(chain);
			if (user->words[user->nr] >= PERF_CONTEXT_MAX)
				break;
			user->nr++;
		}
	}
	user->part = user->nr >= MIN(room, MAX_FRAMES) ? USER_CHAIN_CUT :
		     user->nr			       ? USER_CHAIN :
							 USER_NONE;
}

struct user_code *user_code_new(const struct recording *recording, uint64_t recorded_at,
				bool same_kernel, bool lines)
{
	struct user_code *code = must_alloc(1, sizeof(*code));

	*code = (struct user_code){ recording,	recorded_at,	same_kernel, { .lines = lines },
				    dsos_new(), unwinder_new(), NULL };
	code->no_mappings = user_code_new_space(code);
	return code;
}

void user_code_free(struct user_code *code)
{
	if (!code)
		return;
	address_space_free(code->no_mappings);
	unwinder_free(code->unwinder);
	dsos_free(code->dsos);
	free(code);
}

struct address_space *user_code_new_space(struct user_code *code)
{
	return address_space_new(code->dsos, 0);
}

static struct dso *find_dso(struct user_code *code, const struct map_event *event)
{
	const char *path = event->path;
	const char *build_id = *event->build_id.text ? event->build_id.text :
						       recording_build_id(code->recording, path);
	bool is_vdso = strcmp(path, "[vdso]") == 0;

	if (is_vdso && code->same_kernel && event->start > UINT32_MAX)
		return dsos_vdso(code->dsos);
	if (!is_vdso && !mapping_names_a_file(path))
		return NULL;
	if (build_id) {
		AUTO_FREE char *cached = perf_cache_path(build_id, is_vdso ? "vdso" : "elf");

		return dsos_get_build(code->dsos, path, build_id, cached);
	}
	return dsos_get(code->dsos, &(struct mapped_file){ .path = path,
							   .device = event->device,
							   .inode = event->inode,
							   .mapped_at = code->recorded_at });
}

void user_code_map(struct user_code *code, struct address_space *space,
		   const struct map_event *event)
{
	address_space_map(space, event->start, event->start + event->size, event->offset,
			  find_dso(code, event));
	dsos_let_go(code->dsos, &code->wants, clock_now());
}

/* The kernel follows rbp through code that uses it for data, so the chain ends outside code. */
static size_t place_chain(struct address_space *space, const struct begin_event *begin,
			  struct user_frame *frames, bool *truncated)
{
	*truncated = begin->user_part == USER_CHAIN_CUT;
	for (size_t i = 0; i < begin->user_words; i++) {
		bool is_return = i > 0;
		struct place place = address_space_code(space, begin->user[i] - is_return);

		frames[i] = (struct user_frame){ 0 };
		if (!place.dso) {
			*truncated = true;
			return i ?: 1;
		}
		frames[i] = (struct user_frame){ place.dso, place.at + is_return, is_return };
	}
	return begin->user_words;
}

const struct raw_user_stack *user_code_stack(struct user_code *code, struct address_space *space,
					     const struct begin_event *begin, struct tally *tally)
{
	struct user_frame frames[MAX_FRAMES];
	bool truncated;
	size_t nr;

	if (begin->user_part == USER_NONE)
		return NULL;
	space = space ?: code->no_mappings;
	if (begin->user_part == USER_COPY) {
		/* The syscall instruction leaves its return address in rcx. */
		struct stack_copy copy = { begin->user, begin->user + UNWIND_REGISTERS,
					   (begin->user_words - UNWIND_REGISTERS) *
						   sizeof(uint64_t),
					   begin->user[DWARF_RCX] == begin->user[DWARF_RIP] };

		nr = unwind(code->unwinder, space, &copy, frames, ARRAY_SIZE(frames), &truncated);
	} else {
		nr = place_chain(space, begin, frames, &truncated);
	}
	dsos_let_go(code->dsos, &code->wants, clock_now());
	return tally_user_stack(tally, frames, nr, truncated);
}
