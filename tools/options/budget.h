/* Gates that need no baseline: limits on a profile's figures, and on its losses. */
#ifndef TOOLS_OPTIONS_BUDGET_H
#define TOOLS_OPTIONS_BUDGET_H

#include "tools/options/options.h"
#include "util/profile/fields.h"

struct budget {
	const char *text; /* not owned */
	const struct field *field;
	bool of_totals;
	bool or_equal;
	uint64_t limit;
};

struct budgets {
	VEC_MEMBERS(struct budget);
	bool no_loss;
};

/* The target is a struct budgets. */
extern const struct option budget_options[];

/* Refuses a limit on a figure that is not measured. The last two are as for field_check(). */
enum status budgets_check(const struct budgets *budgets, const struct meta *meta, const char *name);
/*
 * Names each row that is over a budget in any run. Returns `so_far` if that is already a failure,
 * which outranks a gate's.
 */
enum status budgets_judge(const struct budgets *budgets, const struct profile *profile,
			  enum status so_far);

#endif
