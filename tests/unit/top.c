/* The model behind `lockstat top`, and its screen as text. */
#include "tests/unit/support.h"

#include <locale.h>
#include <string.h>

#include "util/base/clock.h"
#include "util/json/value.h"
#include "util/top/actions.h"
#include "util/top/screen.h"

#define KEYS "caller,task,process,type,addr"

static struct profile *interval(uint64_t seed)
{
	struct profile *profile = random_profile(seed, KEYS, (struct selection){ 0 });

	profile->meta.duration_ns = NS_PER_S;
	return profile;
}

static struct model *started(size_t limit)
{
	struct model *model = model_new();
	struct keys keys = keys_of(KEYS);

	ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
	model->limit = limit;
	model_start(model, "日本語 test", profile_new(&keys), &(struct keys){ 0 });
	model_add(model, interval(1));
	return model;
}

static void type(struct model *model, const char *keys)
{
	for (; *keys; keys++)
		actions_press(model, (unsigned char)*keys);
}

/* Frees the page, and requires every line to fit. */
static char *text_of(struct page page)
{
	char *text = must_strdup("");

	vec_for_each(line, &page.lines) {
		size_t columns = 0;

		vec_for_each(span, &line->spans) {
			text_append(&text, "", span->text);
			columns += page_columns(span->text);
		}
		if (columns > page.width)
			ck_abort_msg("too wide: %s", text);
		text_append(&text, "", "\n");
	}
	page_free(&page);
	return text;
}

static bool shows(struct model *model, const char *fragment)
{
	AUTO_FREE char *text = text_of(screen_draw(model, 80, 24));

	return strstr(text, fragment);
}

START_TEST(any_keys_fit_any_screen)
{
	static const char keys[] = "jjjkGg\t\tAs<\n\n\x1b\x1b/wp?bmo19";
	struct model *model = started(SIZE_MAX);
	uint64_t state = 1;

	for (int i = 0; i < 300; i++) {
		size_t width = 1 + random_next(&state) % 120, height = 1 + random_next(&state) % 12;
		struct page page;

		actions_press(model, keys[random_next(&state) % (sizeof(keys) - 1)]);
		page = screen_draw(model, width, height);
		ck_assert_uint_eq(page.lines.nr, height);
		free(text_of(page));
	}
	model_free(model);
}

START_TEST(wide_characters_are_cut_whole)
{
	struct page page = { .width = 20 };

	ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
	page_new_line(&page);
	page_left(&page, STYLE_PLAIN, 4, "日本語");
	page_right(&page, STYLE_PLAIN, 3, "語");
	page_sparkline(&page, STYLE_PLAIN, (uint64_t[]){ 0, 1, 50, 100 }, 4);
	assert_made_text(text_of(page), "日…  語 ▁▄█\n");
}

START_TEST(an_open_row_has_exactly_its_own_waits)
{
	struct model *model = started(SIZE_MAX);

	for (size_t view = 0; view < model->views.nr; view++) {
		struct figures sum;

		type(model, "j\n");
		sum = profile_totals(model->open.entries);
		assert_same_figures(&sum, &model->table->rows.items[1].entry->figures);
		figures_free(&sum);
		type(model, "\x1b\t");
	}
	model_free(model);
}

START_TEST(a_pause_holds_the_screen_and_loses_nothing)
{
	struct model *model = started(SIZE_MAX);

	type(model, "wp");
	model_add(model, interval(2));
	type(model, "\t");
	ck_assert(shows(model, "PAUSED  whole run, 1.00 s") && shows(model, "300 waits"));
	type(model, "p");
	ck_assert(shows(model, "600 waits (300/s)"));
	type(model, "w");
	ck_assert(shows(model, "last interval") && shows(model, "300 waits"));
	model_free(model);
}

START_TEST(the_cursor_keeps_to_its_row)
{
	struct model *model = started(SIZE_MAX);
	uint64_t id;

	type(model, "wjj");
	id = model->table->rows.items[2].id;
	for (uint64_t seed = 2; seed < 6; seed++) {
		model_add(model, interval(seed));
		ck_assert_uint_eq(model->table->rows.items[model->cursor].id, id);
	}
	model_free(model);
}

START_TEST(a_long_run_is_folded_and_says_so)
{
	struct model *model = started(200);
	struct figures sum;

	for (uint64_t seed = 2; seed <= HISTORY_INTERVALS + 10; seed++) {
		model_add(model, interval(seed));
		ck_assert_uint_le(model->timeline->whole->entries.nr +
					  model->timeline->whole->stack_index.nr,
				  200);
	}
	sum = profile_totals(model->timeline->whole);
	ck_assert_uint_eq(sum.contended, UINT64_C(300) * (HISTORY_INTERVALS + 10));
	ck_assert_uint_le(model->timeline->folded_waits, sum.contended);
	ck_assert(!shows(model, "Folded"));
	type(model, "w");
	ck_assert(shows(model, "Folded"));
	figures_free(&sum);
	model_free(model);
}

START_TEST(a_backlog_keeps_the_latest_lines)
{
	AUTO_FREE struct backlog *backlog = must_alloc(1, sizeof(*backlog));

	for (int i = 0; i < BACKLOG_LINES * BACKLOG_LINE_BYTES; i++)
		backlog_add(backlog, "x", 1);
	backlog_add(backlog, "\n\nla", 4);
	backlog_add(backlog, "st", 2);
	ck_assert_uint_eq(backlog_first(backlog), 3);
	ck_assert_str_eq(backlog_line(backlog, backlog->count - 2), "");
	ck_assert_str_eq(backlog_line(backlog, backlog->count - 1), "last");
}

void add_top_tests(TCase *tests)
{
	tcase_add_test(tests, any_keys_fit_any_screen);
	tcase_add_test(tests, wide_characters_are_cut_whole);
	tcase_add_test(tests, an_open_row_has_exactly_its_own_waits);
	tcase_add_test(tests, a_pause_holds_the_screen_and_loses_nothing);
	tcase_add_test(tests, the_cursor_keeps_to_its_row);
	tcase_add_test(tests, a_long_run_is_folded_and_says_so);
	tcase_add_test(tests, a_backlog_keeps_the_latest_lines);
}
