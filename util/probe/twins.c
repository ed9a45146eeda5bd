#include "util/probe/twins.h"

#include <stdbool.h>
#include <string.h>

#include "util/base/macros.h"

/*
 * A lost event is a skip of each twin with no stand-in. The counts are not read at one instant, so
 * what does not match yet is carried over, and is written off once a look has found nothing new.
 */
uint64_t twins_lost(struct twins *twins, struct twin_counts now)
{
	struct twin_counts *settled = &twins->settled;
	uint64_t first = now.first_skips - settled->first_skips;
	uint64_t stand_ins = MIN(first, now.stand_ins - settled->stand_ins);
	uint64_t lost = MIN(first - stand_ins, now.second_skips - settled->second_skips);
	bool is_quiet = memcmp(&now, &twins->seen, sizeof(now)) == 0;

	twins->seen = now;
	settled->first_skips += stand_ins + lost;
	settled->second_skips += lost;
	settled->stand_ins += stand_ins;
	if (is_quiet)
		*settled = now;
	return lost;
}
