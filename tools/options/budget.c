#include "tools/options/budget.h"

#include <inttypes.h>
#include <string.h>

#include "util/base/text.h"
#include "util/profile/cut.h"

#define TOTALS_PREFIX "total."
#define ROWS_NAMED    10

static enum status parse_figure(const char *text, size_t length, struct budget *budget)
{
	AUTO_FREE char *whole = text_trimmed(text, length);
	AUTO_FREE char *known = values_text(&figure_values);
	const char *name = whole;

	budget->of_totals = text_starts_with(name, TOTALS_PREFIX);
	if (budget->of_totals)
		name += strlen(TOTALS_PREFIX);
	budget->field = field_of_name(name);
	if (budget->field)
		return STATUS_OK;
	return fail_usage("unknown figure '%s' for --fail-if: use %s, or one of them after '%s'",
			  whole, known, TOTALS_PREFIX);
}

static enum status parse_limit(const struct option *option, const char *text, struct budget *budget)
{
	AUTO_FREE char *limit = text_trimmed(text, strlen(text));

	/* Zero is the same in any unit. */
	if (budget->field->is_time && strcmp(limit, "0") != 0)
		return option_time(option, limit, 0, &budget->limit);
	return option_number(option, limit, 0, INT64_MAX, &budget->limit);
}

OPTION_HANDLER(add_budget, struct budgets, budgets)
{
	const char *sign = strchr(value, '>');
	struct budget budget = { .text = value, .or_equal = sign && sign[1] == '=' };
	enum status status;

	if (!sign)
		return fail_usage(
			"bad budget '%s' for --fail-if: write FIGURE>LIMIT in quotes, as in 'wait_p99>5ms' or 'total.wait_total>1s'",
			value);
	status = parse_figure(value, (size_t)(sign - value), &budget);
	status = status ?: parse_limit(option, sign + 1 + budget.or_equal, &budget);
	if (!status)
		vec_push(budgets, budget);
	return status;
}

const struct option budget_options[] = {
	{ 0, "fail-if", "EXPR",
	  "exit 1 if a row is over a limit, as in\n'wait_p99>5ms', or the totals are, as in\n'total.wait_total>1s' (repeatable)",
	  .apply = add_budget, &limit_values },
	{ 0, "fail-on-loss", NULL, "exit 1 if any wait, row or stack was lost",
	  FLAG(budgets, no_loss) },
	{ 0 },
};

enum status budgets_check(const struct budgets *budgets, const struct meta *meta, const char *name)
{
	enum status status = STATUS_OK;

	vec_for_each(budget, budgets)
		status = status ?: field_check(budget->field, meta, name);
	return status;
}

/* The run in which a figure was highest. */
struct peak {
	uint64_t value;
	size_t run;
};

static void raise_peak(struct peak *peak, const struct budget *budget,
		       const struct figures *figures, size_t run)
{
	uint64_t value = budget->field->value(figures);

	if (value > peak->value)
		*peak = (struct peak){ value, run };
}

static bool is_over(const struct budget *budget, struct peak peak)
{
	return peak.value > budget->limit || (budget->or_equal && peak.value == budget->limit);
}

static void name_failure(const struct budget *budget, const struct profile *profile,
			 const char *what, struct peak peak)
{
	AUTO_FREE char *value = budget->field->is_time ?
					must_strdup(text_of_time(peak.value).text) :
					must_format("%" PRIu64, peak.value);
	AUTO_FREE char *when = profile->runs.nr > 1 ? must_format(" in run %zu of %zu",
								  peak.run + 1, profile->runs.nr) :
						      NULL;

	log_line(LOG_ALWAYS, "", "failed '%s': %s is %s for %s%s", budget->text,
		 budget->field->name, value, what, when ?: "");
}

/* For the caller to free. */
static char *row_text(const struct profile *profile, const struct entry *entry)
{
	int32_t id = entry->tid != NO_ID ? entry->tid : entry->pid;
	AUTO_FREE char *names = NULL;

	for (size_t i = 0; i < profile->keys.nr; i++) {
		enum key key = profile->keys.items[i];
		const struct label *label = &entry->labels[key];
		AUTO_FREE char *name =
			code_text(label->name, label->dso, label->file, label->line, false);

		if (key != KEY_TYPE || !i)
			text_append(&names, ", ", name);
	}
	if (id == NO_ID)
		return must_format("%s (%s)", names, entry_type_name(entry));
	return must_format("%s (%s, %s %d)", names, entry_type_name(entry),
			   entry->tid != NO_ID ? "tid" : "pid", id);
}

static bool rows_fail(const struct budget *budget, const struct profile *profile)
{
	size_t failed = 0;

	vec_for_each(entry, &profile->entries) {
		struct run_parts parts = run_log_parts(&(*entry)->runs);
		struct peak peak = { 0 };

		if (!profile->runs.nr)
			raise_peak(&peak, budget, &(*entry)->figures, 0);
		vec_for_each(part, &parts)
			raise_peak(&peak, budget, &part->figures, part->run);
		run_parts_free(&parts);
		if (is_over(budget, peak) && ++failed <= ROWS_NAMED) {
			AUTO_FREE char *row = row_text(profile, *entry);

			name_failure(budget, profile, row, peak);
		}
	}
	if (failed > ROWS_NAMED)
		log_line(LOG_ALWAYS, "", "failed '%s': and for %zu more row%s", budget->text,
			 failed - ROWS_NAMED, plural(failed - ROWS_NAMED));
	return failed;
}

static bool totals_fail(const struct budget *budget, const struct profile *profile)
{
	struct figures *totals = profile_run_totals(profile);
	struct peak peak = { 0 };

	for (size_t run = 0; run < profile_run_count(profile); run++)
		raise_peak(&peak, budget, &totals[run], run);
	run_totals_free(profile, totals);
	if (is_over(budget, peak))
		name_failure(budget, profile, "the totals", peak);
	return is_over(budget, peak);
}

enum status budgets_judge(const struct budgets *budgets, const struct profile *profile,
			  enum status so_far)
{
	uint64_t lost = profile_lost_total(profile);
	AUTO_FREE char *cut = cut_reason(profile);
	bool failed = false;

	vec_for_each(budget, budgets)
		failed |= budget->of_totals ? totals_fail(budget, profile) :
					      rows_fail(budget, profile);
	if (budgets->no_loss && lost) {
		log_line(LOG_ALWAYS, "",
			 "failed --fail-on-loss: %" PRIu64 " wait%s lost or incomplete", lost,
			 lost == 1 ? " was" : "s were");
		failed = true;
	}
	if (budgets->no_loss && meta_unseen_32_bit(&profile->meta)) {
		log_line(LOG_ALWAYS, "",
			 "failed --fail-on-loss: a 32-bit program's own locks were not seen");
		failed = true;
	}
	if (so_far || (!budgets->nr && !budgets->no_loss))
		return so_far;
	if (profile->meta.exit_status.value)
		return fail_with(STATUS_COMMAND_FAILED, "no gate can pass this profile: %s", cut);
	if (failed)
		return STATUS_GATE_FAILED;
	if (cut)
		return fail_cannot("no gate can pass this profile: %s", cut);
	if (budgets->nr && profile->meta.truncated)
		return fail_cannot("--fail-if cannot pass a profile that lacks some of its rows");
	return STATUS_OK;
}
