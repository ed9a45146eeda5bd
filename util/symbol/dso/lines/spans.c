#include "util/symbol/dso/lines/spans.h"

void spans_add(struct spans *spans, uint64_t start, uint64_t end, size_t item)
{
	if (start < end && spans->added.nr < MAX_SPANS)
		vec_push(&spans->added, (struct span){ start, end, item });
}

size_t numbers_up_to(const struct numbers *numbers, uint64_t value)
{
	return vec_partition(numbers, number, *number <= value);
}

static void list_edges(struct spans *spans)
{
	struct numbers *edges = &spans->edges;

	edges->nr = 0;
	vec_for_each(span, &spans->added) {
		vec_push(edges, span->start);
		vec_push(edges, span->end);
	}
	vec_sort(edges, compare_numbers);
	vec_keep(edges, edge, edge + 1 == edges->items + edges->nr || edge[1] != *edge);
}

/* The first piece from `at` on that has no owner. It shortens the links that it follows. */
static size_t next_unowned(size_t *links, size_t at)
{
	while (links[at] != at) {
		links[at] = links[links[at]];
		at = links[at];
	}
	return at;
}

/* The edges cut the addresses into pieces. Each range, latest first, takes those still free. */
void spans_index(struct spans *spans)
{
	AUTO_FREE size_t *links = NULL;

	if (!spans->added.nr)
		return;
	list_edges(spans);
	links = must_alloc(spans->edges.nr, sizeof(*links));
	spans->owners = must_resize(spans->owners, spans->edges.nr, sizeof(*spans->owners));
	for (size_t i = 0; i < spans->edges.nr; i++) {
		links[i] = i;
		spans->owners[i] = NO_ITEM;
	}
	for (size_t i = spans->added.nr; i--;) {
		const struct span *span = &spans->added.items[i];
		size_t at = next_unowned(links, numbers_up_to(&spans->edges, span->start) - 1);

		for (; spans->edges.items[at] < span->end; at = next_unowned(links, at)) {
			spans->owners[at] = span->item;
			links[at] = at + 1;
		}
	}
}

size_t spans_find(const struct spans *spans, uint64_t address)
{
	size_t nr = numbers_up_to(&spans->edges, address);

	return nr ? spans->owners[nr - 1] : NO_ITEM;
}

void spans_free(struct spans *spans)
{
	vec_free(&spans->added);
	vec_free(&spans->edges);
	free(spans->owners);
	spans->owners = NULL;
}
