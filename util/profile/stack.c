#include "util/profile/stack.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "util/base/text.h"

const char *const language_names[NR_LANGUAGES] = { NULL, "c++", "rust", "go" };

const char *pool_string(struct stack_pool *pool, const char *string)
{
	if (!string)
		return NULL;
	/* Most strings need no escaping and are already here. */
	return set_find(&pool->strings, hash_string(0, string), set_same_text, string) ?:
		       set_keep_text(&pool->strings, text_escaped(string));
}

static int frame_compare(const struct frame *a, const struct frame *b)
{
	int order;

	if (a == b)
		return 0;
	order = text_compare(a->function, b->function) ?: COMPARE(a->offset, b->offset);
	order = order ?: text_compare(a->dso, b->dso) ?: text_compare(a->build_id, b->build_id);
	order = order ?: text_compare(a->file, b->file) ?: COMPARE(a->line, b->line);
	order = order ?: COMPARE(a->address, b->address) ?: COMPARE(a->missing, b->missing);
	order = order ?: COMPARE(a->language, b->language);
	return order ?: COMPARE(a->inlined, b->inlined) ?: COMPARE(a->kernel, b->kernel);
}

static bool same_frame(const void *item, const void *key)
{
	return frame_compare(item, key) == 0;
}

const struct frame *pool_frame(struct stack_pool *pool, const struct frame *frame)
{
	struct frame interned = *frame;
	uint64_t hash;

	interned.function = pool_string(pool, frame->function);
	interned.dso = pool_string(pool, frame->dso);
	interned.build_id = pool_string(pool, frame->build_id);
	interned.file = pool_string(pool, frame->file);
	hash = hash_number(hash_number(frame->offset + frame->line + (frame->address << 16),
				       (uintptr_t)interned.function),
			   (uintptr_t)interned.dso);
	return set_intern(&pool->frames, hash, same_frame, &interned, sizeof(interned));
}

int stack_compare(const struct stack *a, const struct stack *b)
{
	for (size_t i = 0; i < a->nr && i < b->nr; i++) {
		int order = frame_compare(a->frames[i], b->frames[i]);

		if (order)
			return order;
	}
	if (a->nr != b->nr || a->truncated != b->truncated)
		return COMPARE(a->nr, b->nr) ?: COMPARE(a->truncated, b->truncated);
	return COMPARE(a->missing, b->missing) ?: text_compare(a->skipped, b->skipped);
}

static bool same_stack(const void *item, const void *key)
{
	return stack_compare(item, key) == 0;
}

const struct stack *pool_stack(struct stack_pool *pool, const struct frame *const *frames,
			       size_t nr, bool truncated, enum missing missing)
{
	return pool_stack_after(pool, NULL, frames, nr, truncated, missing);
}

const struct stack *pool_stack_after(struct stack_pool *pool, const char *skipped,
				     const struct frame *const *frames, size_t nr, bool truncated,
				     enum missing missing)
{
	size_t size = nr * sizeof(void *);
	AUTO_FREE struct stack *stack = must_alloc(1, sizeof(*stack) + size);

	stack->nr = nr;
	stack->truncated = truncated;
	stack->missing = missing;
	stack->skipped = skipped ? set_keep_text(&pool->skipped, must_strdup(skipped)) : NULL;
	for (size_t i = 0; i < nr; i++)
		stack->frames[i] = frames[i];
	return set_intern(&pool->stacks,
			  hash_bytes((uintptr_t)stack->skipped + truncated, frames, size),
			  same_stack, stack, sizeof(*stack) + size);
}

const struct stack *pool_copy_stack(struct stack_pool *pool, const struct stack *stack)
{
	AUTO_FREE const struct frame **frames = must_alloc(stack->nr, sizeof(void *));

	for (size_t i = 0; i < stack->nr; i++)
		frames[i] = pool_frame(pool, stack->frames[i]);
	return pool_stack_after(pool, stack->skipped, frames, stack->nr, stack->truncated,
				stack->missing);
}

void pool_free(struct stack_pool *pool)
{
	set_free(&pool->stacks, free);
	set_free(&pool->frames, free);
	set_free(&pool->skipped, free);
	set_free(&pool->strings, free);
}

void frame_format_name(char *out, size_t size, const struct frame *frame)
{
	if (!frame->function && !frame->dso && !frame->kernel)
		snprintf(out, size, "[unknown]");
	else if (!frame->function)
		snprintf(out, size, "0x%" PRIx64, frame->offset);
	else if (frame->offset)
		snprintf(out, size, "%s+0x%" PRIx64, frame->function, frame->offset);
	else
		snprintf(out, size, "%s", frame->function);
}

char *code_text(const char *name, const char *dso, const char *file, uint32_t line, bool inlined)
{
	if (!dso)
		return must_strdup(name);
	if (!file)
		return must_format("%s (%s)", name, dso);
	return must_format("%s (%s) %s:%u%s", name, dso, file, line, inlined ? " [inlined]" : "");
}

char *frame_text(const struct frame *frame)
{
	char name[FRAME_NAME_MAX];

	frame_format_name(name, sizeof(name), frame);
	if (frame->kernel && frame->dso)
		return must_format("%s %s", name, frame->dso);
	return code_text(name, frame->dso, frame->file, frame->line, frame->inlined);
}

const char *stack_via(const struct stack *stack)
{
	const char *last_break = stack->skipped ? strrchr(stack->skipped, '\n') : NULL;

	return last_break ? last_break + 1 : stack->skipped;
}

bool stack_mentions(const struct stack *stack, const char *text)
{
	if (stack->skipped && strstr(stack->skipped, text))
		return true;
	for (size_t i = 0; i < stack->nr; i++)
		if (stack->frames[i]->function && strstr(stack->frames[i]->function, text))
			return true;
	return false;
}
