/* A growable array of any type. All zeros is an empty one. It owns its storage, not its items. */
#ifndef UTIL_BASE_VEC_H
#define UTIL_BASE_VEC_H

#include <stdint.h>

#include "util/base/alloc.h"

#define FEW_NUMBERS 64

#define VEC_MEMBERS(type)    \
	typeof(type) *items; \
	size_t nr;           \
	size_t capacity

#define VEC(type)                  \
	struct {                   \
		VEC_MEMBERS(type); \
	}

static inline void *vec_grow(void *items, size_t nr, size_t *capacity, size_t size)
{
	if (items && nr < *capacity)
		return items;
	*capacity = *capacity ? *capacity * 2 : 2;
	return must_resize(items, *capacity, size);
}

#define vec_push(vec, ...)                                                         \
	do {                                                                       \
		(vec)->items = vec_grow((vec)->items, (vec)->nr, &(vec)->capacity, \
					sizeof(typeof(*(vec)->items)));            \
		(vec)->items[(vec)->nr] = __VA_ARGS__;                             \
		(vec)->nr++;                                                       \
	} while (0)

/* `item` points to each element in turn. */
#define vec_for_each(item, vec)                            \
	for (typeof(*(vec)->items) *(item) = (vec)->items; \
	     (item) && (item) < (vec)->items + (vec)->nr; (item)++)

#define vec_sort(vec, compare)                                                                  \
	do {                                                                                    \
		if ((vec)->nr)                                                                  \
			qsort((vec)->items, (vec)->nr, sizeof(typeof(*(vec)->items)), compare); \
	} while (0)

/* How many elements `condition` holds for, if it does for all of those before all of the others. */
#define vec_partition(vec, item, condition)                                           \
	({                                                                            \
		size_t low_ = 0, high_ = (vec)->nr;                                   \
                                                                                      \
		while (low_ < high_) {                                                \
			size_t middle_ = (low_ + high_) / 2;                          \
			const typeof(*(vec)->items) *(item) = &(vec)->items[middle_]; \
                                                                                      \
			if (condition)                                                \
				low_ = middle_ + 1;                                   \
			else                                                          \
				high_ = middle_;                                      \
		}                                                                     \
		low_;                                                                 \
	})

/* Keeps, in their order, the elements that `condition` holds for. */
#define vec_keep(vec, item, condition)                           \
	do {                                                     \
		size_t kept_ = 0;                                \
		vec_for_each(item, vec)                          \
			if (condition)                           \
				(vec)->items[kept_++] = *(item); \
		(vec)->nr = kept_;                               \
	} while (0)

/* Removes an element that is equal to `value`, and puts the last one in its place. */
#define vec_drop(vec, value)                                           \
	do {                                                           \
		for (size_t at_ = (vec)->nr; at_--;) {                 \
			if ((vec)->items[at_] != (value))              \
				continue;                              \
			(vec)->items[at_] = (vec)->items[--(vec)->nr]; \
			break;                                         \
		}                                                      \
	} while (0)

#define vec_free(vec)                            \
	do {                                     \
		free((vec)->items);              \
		(vec)->items = NULL;             \
		(vec)->nr = (vec)->capacity = 0; \
	} while (0)

struct numbers {
	VEC_MEMBERS(uint64_t);
};

static inline int compare_numbers(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* For a few, qsort() takes several times as long as moving each into its place. */
static inline void sort_numbers(uint64_t *numbers, size_t nr)
{
	if (nr > FEW_NUMBERS) {
		qsort(numbers, nr, sizeof(*numbers), compare_numbers);
		return;
	}
	for (size_t i = 1; i < nr; i++) {
		uint64_t number = numbers[i];

		/* This has no branch that depends on the numbers, so none is mispredicted. */
		for (size_t at = i; at; at--)
			numbers[at] = MAX(numbers[at - 1], MIN(numbers[at], number));
		numbers[0] = MIN(numbers[0], number);
	}
}

/* Unlike other vectors, this one owns its items. */
struct strings {
	VEC_MEMBERS(char *);
};

static inline void strings_add(struct strings *strings, const char *string)
{
	vec_push(strings, must_strdup(string));
}

static inline void strings_free(struct strings *strings)
{
	vec_for_each(string, strings)
		free(*string);
	vec_free(strings);
}

/* Declares one that is freed when it goes out of scope. */
#define AUTO_STRINGS __attribute__((cleanup(strings_free))) struct strings

#endif
