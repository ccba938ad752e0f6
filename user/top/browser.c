#include "top/browser.h"

#include "analysis/rows.h"
#include "base/text.h"
#include "top/annotation.h"

#define MOST_TYPED_BYTES 4096

static void clear_step(void *item)
{
	struct list_step *step = item;

	g_free(step->key);
	g_free(step->name);
}

static uint64_t sort_amount(const struct list_entry *entry, enum browser_sort sort)
{
	return sort == SORT_SELF      ? entry->self
	       : sort == SORT_TOTAL   ? entry->total
	       : sort == SORT_LATENCY ? entry->values.latency_cycles
				      : 0;
}

static int compare_entries(const void *one, const void *other, void *context)
{
	const struct list_entry *first = *(struct list_entry *const *)one;
	const struct list_entry *second = *(struct list_entry *const *)other;
	enum browser_sort sort = *(const enum browser_sort *)context;

	if (sort_amount(first, sort) != sort_amount(second, sort))
		return sort_amount(first, sort) > sort_amount(second, sort) ? -1 : 1;
	if (sort != SORT_NAME && first->total != second->total)
		return first->total > second->total ? -1 : 1;
	return strcmp(first->key, second->key);
}

static bool can_sort_by(const struct browser *browser, enum browser_sort sort)
{
	if (sort == SORT_TOTAL)
		return browser->query.kind == LIST_FUNCTIONS;
	return sort != SORT_LATENCY || browser->list->all.values.latency_cycles;
}

static void arrange_rows(struct browser *browser)
{
	GPtrArray *entries = browser->list->entries;

	if (!can_sort_by(browser, browser->sort))
		browser->sort = SORT_SELF;
	g_ptr_array_set_size(browser->rows, 0);
	for (guint i = 0; i < entries->len; i++)
		if (list_entry_matches(g_ptr_array_index(entries, i), browser->filter->str))
			g_ptr_array_add(browser->rows, g_ptr_array_index(entries, i));
	g_ptr_array_sort_with_data(browser->rows, compare_entries, &browser->sort);
	browser->selected = 0;
	for (guint i = 0; i < browser->rows->len; i++) {
		const struct list_entry *entry = g_ptr_array_index(browser->rows, i);

		if (g_strcmp0(entry->key, browser->selected_key) == 0)
			browser->selected = i;
	}
}

static void rebuild_list(struct browser *browser)
{
	list_destroy(browser->list);
	browser->list = list_create(browser->profile, browser->tree, &browser->query);
	arrange_rows(browser);
	annotation_update(browser);
}

struct browser *browser_create(enum profile_kind kind)
{
	struct browser *browser = g_new0(struct browser, 1);

	browser->rows = g_ptr_array_new();
	browser->steps = g_array_new(false, false, sizeof(struct list_step));
	g_array_set_clear_func(browser->steps, clear_step);
	browser->query.steps = browser->steps;
	browser->query.inlines = INLINES_OWN;
	browser->filter = g_string_new(NULL);
	browser->path = g_string_new(NULL);
	browser->status = "";
	browser_show(browser, profile_create(kind));
	return browser;
}

void browser_destroy(struct browser *browser)
{
	if (!browser)
		return;
	list_destroy(browser->list);
	call_tree_destroy(browser->tree);
	profile_destroy(browser->profile);
	profile_destroy(browser->newer);
	g_ptr_array_unref(browser->rows);
	g_array_unref(browser->steps);
	g_string_free(browser->filter, true);
	g_string_free(browser->path, true);
	g_free(browser->selected_key);
	g_free(browser->message);
	annotation_close(browser);
	g_free(browser);
}

static bool is_series(const struct profile *profile, uint8_t event)
{
	return event_series(profile, event) == event &&
	       !event_or_default(profile, event)->counted_only;
}

uint8_t browser_next_series(const struct browser *browser)
{
	guint count = browser->profile->events->len;

	for (guint step = 1; step < count; step++)
		if (is_series(browser->profile, (browser->query.series + step) % count))
			return (browser->query.series + step) % count;
	return browser->query.series;
}

static void rebuild_tree(struct browser *browser)
{
	struct call_tree_options options = { .by.inlines = browser->query.inlines };

	call_tree_destroy(browser->tree);
	browser->tree = call_tree_build(browser->profile, NULL, &options);
	rebuild_list(browser);
}

void browser_set_inlines(struct browser *browser, enum inlines inlines)
{
	browser->query.inlines = inlines;
	rebuild_tree(browser);
}

/* Waits have other lists than samples, so a change between the two starts afresh. */
static void follow_event(struct browser *browser, bool showed_waits)
{
	if (browser_shows_waits(browser) == showed_waits)
		return;
	g_array_set_size(browser->steps, 0);
	browser->query.kind = *browser_tabs(browser);
}

void browser_show(struct browser *browser, struct profile *profile)
{
	/* What is saved is what was on the screen when the user asked. */
	if (browser->paused || browser->prompt == PROMPT_SAVE) {
		profile_destroy(browser->newer);
		browser->newer = profile;
		return;
	}

	bool showed_waits = browser_shows_waits(browser);

	g_clear_pointer(&browser->newer, profile_destroy);
	profile_destroy(browser->profile);
	browser->profile = profile;
	if (!is_series(profile, browser->query.series))
		browser->query.series = browser_next_series(browser);
	follow_event(browser, showed_waits);
	rebuild_tree(browser);
}

void browser_say(struct browser *browser, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);

	g_free(browser->message);
	browser->message = text_printable(text);
}

void browser_fit(struct browser *browser, guint page_rows)
{
	guint rows = browser->page_rows = MAX(page_rows, 1);
	guint least = browser->selected - MIN(browser->selected, rows - 1);
	guint most = MIN(browser->selected, browser->rows->len - MIN(browser->rows->len, rows));

	browser->first_row = CLAMP(browser->first_row, least, most);
}

bool browser_shows_waits(const struct browser *browser)
{
	return browser->profile && event_or_default(browser->profile, browser->query.series)->waits;
}

const enum list_kind *browser_tabs(const struct browser *browser)
{
	static const enum list_kind stacks[] = { LIST_FUNCTIONS, LIST_PROCESSES, LIST_CALLERS };
	static const enum list_kind memory[] = { LIST_FUNCTIONS, LIST_PROCESSES, LIST_LEVELS,
						 LIST_OBJECTS, LIST_CALLERS };
	static const enum list_kind waits[] = { LIST_WAITS, LIST_FUNCTIONS, LIST_PROCESSES,
						LIST_STATES, LIST_CALLERS };

	if (browser_shows_waits(browser))
		return waits;
	return browser->profile->kind == PROFILE_MEMORY ? memory : stacks;
}

static void follow(struct browser *browser, char *key)
{
	g_free(browser->selected_key);
	browser->selected_key = key;
}

static void move_selection(struct browser *browser, int64_t rows)
{
	if (!browser->rows->len)
		return;
	browser->selected = CLAMP(browser->selected + rows, 0, browser->rows->len - 1);

	const struct list_entry *entry = g_ptr_array_index(browser->rows, browser->selected);

	follow(browser, g_strdup(entry->key));
}

/* Takes over the key of the entry to select, which may be NULL. */
static void go_to(struct browser *browser, enum list_kind kind, char *key)
{
	browser->query.kind = kind;
	g_string_truncate(browser->filter, 0);
	follow(browser, key);
	rebuild_list(browser);
}

static struct list_step *last_step(const struct browser *browser)
{
	GArray *steps = browser->steps;

	return steps->len ? &g_array_index(steps, struct list_step, steps->len - 1) : NULL;
}

/* A function opens into its callers, and anything else into its functions. */
static void open_selected(struct browser *browser)
{
	if (!browser->rows->len)
		return;

	const struct list_entry *entry = g_ptr_array_index(browser->rows, browser->selected);
	enum list_kind kind =
		browser->query.kind == LIST_CALLERS ? LIST_FUNCTIONS : browser->query.kind;
	struct list_step step = { kind, g_strdup(entry->key),
				  g_strdup(kind == LIST_LEVELS && entry->detail ? entry->key
										: entry->name) };

	for (guint i = 0; i < browser->steps->len && kind != LIST_FUNCTIONS; i++)
		if (g_array_index(browser->steps, struct list_step, i).kind == kind)
			g_array_remove_index(browser->steps, i);
	g_array_append_val(browser->steps, step);
	go_to(browser, kind == LIST_FUNCTIONS ? LIST_CALLERS : LIST_FUNCTIONS, NULL);
}

static void go_back(struct browser *browser)
{
	struct list_step *step = last_step(browser);

	if (browser->filter->len) {
		g_string_truncate(browser->filter, 0);
		arrange_rows(browser);
	} else if (step) {
		enum list_kind kind = step->kind;
		char *key = g_steal_pointer(&step->key);

		g_array_set_size(browser->steps, browser->steps->len - 1);
		step = last_step(browser);
		go_to(browser, step && step->kind == LIST_FUNCTIONS ? LIST_CALLERS : kind, key);
	}
}

/* The other lists keep to a process, level or object that was opened, but not to a function. */
static void switch_tab(struct browser *browser, int direction)
{
	const enum list_kind *tabs = browser_tabs(browser);
	enum list_kind kind =
		browser->query.kind == LIST_CALLERS ? LIST_FUNCTIONS : browser->query.kind;
	int count = 1, tab = 0;

	for (; tabs[count] != LIST_CALLERS; count++)
		tab = tabs[count] == kind ? count : tab;
	while (last_step(browser) && last_step(browser)->kind == LIST_FUNCTIONS)
		g_array_set_size(browser->steps, browser->steps->len - 1);
	go_to(browser, tabs[(tab + direction + count) % count], NULL);
}

static void next_sort(struct browser *browser)
{
	do
		browser->sort = (browser->sort + 1) % SORT_COUNT;
	while (!can_sort_by(browser, browser->sort));
	follow(browser, NULL);
	arrange_rows(browser);
}

void browser_catch_up(struct browser *browser)
{
	if (browser->newer)
		browser_show(browser, g_steal_pointer(&browser->newer));
}

static void edit(GString *text, uint32_t key)
{
	if (key == PRESS_ERASE && text->len)
		g_string_truncate(text, g_utf8_prev_char(text->str + text->len) - text->str);
	else if (key == PRESS_ERASE_ALL || key == PRESS_ESCAPE)
		g_string_truncate(text, 0);
	else if (key < PRESS_UP && g_unichar_isprint(key) && text->len < MOST_TYPED_BYTES)
		g_string_append_unichar(text, key);
}

static void press_in_prompt(struct browser *browser, uint32_t key)
{
	bool is_filter = browser->prompt == PROMPT_FILTER;

	edit(is_filter ? browser->filter : browser->path, key);
	if (is_filter)
		arrange_rows(browser);
	if (key != PRESS_ENTER && key != PRESS_ESCAPE)
		return;
	browser->prompt = PROMPT_NONE;
	browser->wants_save = !is_filter && key == PRESS_ENTER;
	if (!browser->wants_save)
		browser_catch_up(browser);
}

/* How far the key moves the selection. */
static int64_t rows_moved_by(const struct browser *browser, uint32_t key)
{
	switch (key) {
	case PRESS_UP:
	case 'k':
		return -1;
	case PRESS_DOWN:
	case 'j':
		return 1;
	case PRESS_PAGE_UP:
		return -(int64_t)browser->page_rows;
	case PRESS_PAGE_DOWN:
		return browser->page_rows;
	case PRESS_HOME:
		return INT32_MIN;
	case PRESS_END:
		return INT32_MAX;
	default:
		return 0;
	}
}

static void next_inlines(struct browser *browser)
{
	enum inlines next = browser->query.inlines % (INLINES_COUNT - 1) + 1;

	browser_set_inlines(browser, next);
	browser_say(browser, "--inlines %s", inlines_names[next]);
}

static void next_event(struct browser *browser)
{
	bool showed_waits = browser_shows_waits(browser);

	browser->query.series = browser_next_series(browser);
	follow_event(browser, showed_waits);
	rebuild_list(browser);
}

/* Whether the key was for the annotation; those for the run as a whole are not. */
static bool press_in_annotation(struct browser *browser, uint32_t key)
{
	if (key == PRESS_ESCAPE || key == PRESS_LEFT || key == PRESS_ERASE || key == 'a')
		annotation_close(browser);
	else
		annotation_scroll(browser, rows_moved_by(browser, key));
	return key != 'q' && key != 'p' && key != ' ';
}

void browser_press(struct browser *browser, uint32_t key)
{
	g_clear_pointer(&browser->message, g_free);
	if (browser->annotated && press_in_annotation(browser, key))
		return;
	if (browser->prompt) {
		press_in_prompt(browser, key);
	} else if (rows_moved_by(browser, key)) {
		move_selection(browser, rows_moved_by(browser, key));
	} else if (key == PRESS_ENTER || key == PRESS_RIGHT) {
		open_selected(browser);
	} else if (key == PRESS_ESCAPE || key == PRESS_LEFT || key == PRESS_ERASE) {
		go_back(browser);
	} else if (key == PRESS_TAB || key == PRESS_BACK_TAB) {
		switch_tab(browser, key == PRESS_TAB ? 1 : -1);
	} else if (key == 's') {
		next_sort(browser);
	} else if (key == 'a') {
		annotation_open(browser);
	} else if (key == 'i') {
		next_inlines(browser);
	} else if (key == 'e') {
		next_event(browser);
	} else if (key == 'p' || key == ' ') {
		browser->paused = !browser->paused;
		browser_catch_up(browser);
	} else if (key == '/') {
		browser->prompt = PROMPT_FILTER;
	} else if (key == 'w') {
		browser->prompt = PROMPT_SAVE;
		g_string_truncate(browser->path, 0);
	} else if (key == 'q') {
		browser->wants_quit = true;
	}
}
