/* The live view as lines of printable text, for the terminal or for a file. */
#pragma once

#include "top/browser.h"

enum line_style {
	STYLE_PLAIN,
	STYLE_TITLE,
	STYLE_QUIET,
	STYLE_COLUMNS,
	STYLE_SELECTED,
	STYLE_MESSAGE,
	STYLE_PROMPT, /* the cursor is at its end */
};

struct screen_line {
	char *text; /* may be wider than the screen */
	enum line_style style;
};

/* A new array of `height` struct screen_line. Scrolls the browser to its selection. */
GArray *screen_compose(struct browser *browser, size_t width, size_t height);
/* The headings and all rows, with no name cut. */
void screen_write(const struct browser *browser, FILE *stream);
