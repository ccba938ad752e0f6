/* What the user is looking at, and what each key does to it. It knows nothing of the terminal. */
#pragma once

#include "base/error.h"
#include "top/list.h"

/* Keys that are no character. The others are Unicode code points. */
enum browser_key {
	PRESS_UP = 0x110000,
	PRESS_DOWN,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_BACK_TAB,
	PRESS_ERASE,
	PRESS_ENTER = '\n',
	PRESS_TAB = '\t',
	PRESS_ESCAPE = 0x1b,
	PRESS_ERASE_ALL = 0x15, /* Ctrl-U */
};

enum browser_sort {
	SORT_SELF,
	SORT_TOTAL,
	SORT_LATENCY,
	SORT_NAME,
	SORT_COUNT,
};

enum browser_prompt {
	PROMPT_NONE,
	PROMPT_FILTER,
	PROMPT_SAVE,
};

struct browser {
	struct profile *profile;
	struct profile *newer; /* what arrived during a pause */
	struct call_tree *tree;
	struct list *list;
	GPtrArray *rows; /* the list's entries that match the filter, sorted */

	struct list_query query;
	GArray *steps;
	enum browser_sort sort;
	GString *filter;
	guint selected;	    /* an index into rows */
	char *selected_key; /* what the selection follows as rows move; NULL stays on the first */
	guint first_row;
	guint page_rows;

	/* While a function's code is shown instead of the list: its key, and the text. */
	char *annotated;
	char **annotation;
	guint annotation_row; /* the first that is shown */

	enum browser_prompt prompt;
	GString *path; /* to save to */
	char *message; /* until the next key */
	const char *status;
	bool paused;
	bool wants_save;
	bool wants_quit;
};

struct browser *browser_create(enum profile_kind kind);
void browser_destroy(struct browser *browser);
DEFINE_AUTOPTR(browser, browser_destroy)

/* Takes over the profile, and shows it unless the view is paused. */
void browser_show(struct browser *browser, struct profile *profile);
/* Shows what was held back, if the view is no longer paused or being saved. */
void browser_catch_up(struct browser *browser);
void browser_set_inlines(struct browser *browser, enum inlines inlines);
void browser_press(struct browser *browser, uint32_t key);
void browser_say(struct browser *browser, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Scrolls so that the selection is among that many rows. */
void browser_fit(struct browser *browser, guint page_rows);

/* The kinds of list that the shown event has, in their order, up to a LIST_CALLERS. */
const enum list_kind *browser_tabs(const struct browser *browser);
bool browser_shows_waits(const struct browser *browser);
/* The series after the one that is shown; the same if there is no other. */
uint8_t browser_next_series(const struct browser *browser);
