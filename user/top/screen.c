#include "top/screen.h"

#include <math.h>

#include "analysis/level_totals.h"
#include "analysis/measure.h"
#include "analysis/summary.h"
#include "output/common/text_table.h"

#define HEADING_LINES 4
#define BAR_WIDTH 10
#define DETAIL_WIDTH 16
#define SHARE_WIDTH 7
#define SAMPLES_WIDTH 10
#define LATENCY_WIDTH 9
#define CYCLES_WIDTH 8
#define LEAST_NAME_WIDTH 21
#define MOST_LEVEL_COLUMNS 6
#define NO_LIMIT 10000

static const char *const tab_names[] = { "Functions", "Processes", "Levels",
					 "Data",      "Waits",	   "States" };
static const char *const name_titles[] = { "Function", "Process", "Level", "Data",
					   "Where",    "State",	  "Caller" };

/* The columns that fit. */
struct columns {
	const struct browser *browser;
	size_t width;
	uint32_t levels; /* a mask */
	bool total;
	bool latency;
	bool cycles;
	bool missed;
	bool detail;
	bool bar;
};

static int level_width(enum level level)
{
	return MAX(strlen(level_names[level]), 4) + 2;
}

static bool take_room(long *room, bool wanted, int width)
{
	if (!wanted || *room < width)
		return false;
	*room -= width;
	return true;
}

/* The heaviest first, as long as they fit. */
static uint32_t choose_levels(const struct list_entry *all, long *room)
{
	uint32_t chosen = 0;

	for (int count = 0; count < MOST_LEVEL_COLUMNS; count++) {
		enum level best = LEVEL_UNKNOWN;

		for (enum level level = LEVEL_L1; level < LEVEL_COUNT; level++)
			if (!(chosen & 1U << level) && all->by_level[level] &&
			    (!best || all->by_level[level] > all->by_level[best]))
				best = level;
		if (!take_room(room, best, level_width(best)))
			break;
		chosen |= 1U << best;
	}
	return chosen;
}

static struct columns choose_columns(const struct browser *browser, size_t width)
{
	const struct list_entry *all = &browser->list->all;
	enum list_kind kind = browser->query.kind;
	struct columns columns = { browser, width };
	long room = (long)width - SHARE_WIDTH - SAMPLES_WIDTH - 2 - LEAST_NAME_WIDTH;
	bool has_details = false, has_misses = false;

	for (guint i = 0; i < browser->list->entries->len; i++) {
		const struct list_entry *entry = g_ptr_array_index(browser->list->entries, i);

		has_details |= entry->detail && strcmp(entry->detail, "[unknown]") != 0;
		has_misses |= entry->missed_share >= 0;
	}
	columns.total = take_room(&room, kind == LIST_FUNCTIONS, SHARE_WIDTH);
	columns.missed = take_room(&room, has_misses, SHARE_WIDTH);
	columns.latency = take_room(&room, all->values.latency_cycles, LATENCY_WIDTH);
	columns.levels = kind == LIST_LEVELS ? 0 : choose_levels(all, &room);
	columns.cycles = take_room(&room, columns.latency, CYCLES_WIDTH);
	/* Without its op, a level would stand there twice. */
	columns.detail = take_room(&room, has_details, DETAIL_WIDTH + 2) || kind == LIST_LEVELS;
	columns.bar = take_room(&room, width < NO_LIMIT, BAR_WIDTH + 2);
	return columns;
}

static void append_padded(GString *line, const char *text, size_t width, bool to_right)
{
	g_autofree char *fitted = text_fit(text, width);
	int spaces = width - MIN(text_width(fitted), width);

	g_string_append_printf(line, "%*s%s%*s", to_right ? spaces : 0, "", fitted,
			       to_right ? 0 : spaces, "");
}

static void append_title(GString *line, const char *title, size_t width, bool is_sorted)
{
	g_autofree char *marked = g_strconcat(is_sorted ? "▾" : "", title, NULL);

	append_padded(line, marked, width, true);
}

static int detail_width(const struct columns *columns)
{
	return columns->browser->query.kind == LIST_LEVELS ? (int)strlen("unknown") : DETAIL_WIDTH;
}

static char *title_line(const struct columns *columns)
{
	const struct browser *browser = columns->browser;
	enum list_kind kind = browser->query.kind;
	GString *line = g_string_new(NULL);

	append_title(line, kind == LIST_FUNCTIONS ? "Self" : "Share", SHARE_WIDTH,
		     browser->sort == SORT_SELF);
	if (columns->bar)
		g_string_append_printf(line, "%*s", BAR_WIDTH + 2, "");
	if (columns->total)
		append_title(line, "Total", SHARE_WIDTH, browser->sort == SORT_TOTAL);
	append_title(line, browser_shows_waits(browser) ? "Time" : "Samples", SAMPLES_WIDTH, false);
	if (columns->missed)
		append_title(line, "Missed", SHARE_WIDTH, false);
	for (enum level level = 0; level < LEVEL_COUNT; level++)
		if (columns->levels & 1U << level)
			append_title(line, level_names[level], level_width(level), false);
	if (columns->latency)
		append_title(line, "Latency", LATENCY_WIDTH, browser->sort == SORT_LATENCY);
	if (columns->cycles)
		append_title(line, "Cycles", CYCLES_WIDTH, false);
	if (columns->detail)
		g_string_append_printf(line, "  %-*s", detail_width(columns),
				       kind == LIST_LEVELS ? "Access" : "Module");
	g_string_append_printf(line, " %s%s", browser->sort == SORT_NAME ? "▾" : " ",
			       name_titles[kind]);
	return g_string_free(line, false);
}

/* Nothing leaves the cell empty. */
static void append_share(GString *line, double part, double whole, int width, int decimals)
{
	if (part > 0)
		g_string_append_printf(line, "%*.*f%%", width - 1, decimals, 100 * part / whole);
	else
		g_string_append_printf(line, "%*s", width, "");
}

static void append_bar(GString *line, double part, double whole)
{
	long length = whole > 0 ? lround(BAR_WIDTH * part / whole) : 0;

	g_string_append(line, "  ");
	for (long i = 0; i < BAR_WIDTH; i++)
		g_string_append(line, i < length ? "■" : " ");
}

/* After the name, if there is room. */
static void append_hidden(GString *line, const struct list_entry *entry, size_t width)
{
	if (!entry->hidden.function)
		return;

	g_autofree char *name = text_shorten_templates(entry->hidden.function, 0);
	g_autofree char *text = g_strdup_printf("  (%.0f%% in %s)",
						100.0 * entry->hidden.weight / entry->self, name);

	if (text_width(line->str) + text_width(text) <= width)
		g_string_append(line, text);
}

static char *entry_line(const struct columns *columns, const struct list_entry *entry)
{
	const struct list_entry *all = &columns->browser->list->all;
	const struct sample_values *values = &entry->values;
	GString *line = g_string_new(NULL);

	append_share(line, entry->self, all->self, SHARE_WIDTH, 1);
	if (columns->bar)
		append_bar(line, entry->self, all->self);
	if (columns->total)
		append_share(line, entry->total, all->self, SHARE_WIDTH, 1);
	if (browser_shows_waits(columns->browser))
		append_padded(line, values->weight ? TIME_TEXT(values->weight) : "", SAMPLES_WIDTH,
			      true);
	else
		g_string_append_printf(line, " %*s", SAMPLES_WIDTH - 1,
				       values->samples ? COUNT_TEXT(values->samples) : "");
	if (columns->missed && entry->missed_share >= 0)
		g_string_append_printf(line, "%*.1f%%", SHARE_WIDTH - 1, 100 * entry->missed_share);
	else if (columns->missed)
		g_string_append_printf(line, "%*s", SHARE_WIDTH, "");
	for (enum level level = 0; level < LEVEL_COUNT; level++)
		if (columns->levels & 1U << level)
			append_share(line, entry->by_level[level], entry->self, level_width(level),
				     0);
	if (columns->latency)
		append_share(line, values->latency_cycles, all->values.latency_cycles,
			     LATENCY_WIDTH, 1);
	if (columns->cycles && values->latency_samples)
		g_string_append_printf(line, " %*.0f", CYCLES_WIDTH - 1,
				       (double)values->latency_cycles / values->latency_samples);
	else if (columns->cycles)
		g_string_append_printf(line, "%*s", CYCLES_WIDTH, "");
	g_string_append(line, "  ");
	if (columns->detail) {
		append_padded(line, entry->detail ? entry->detail : "", detail_width(columns),
			      false);
		g_string_append(line, "  ");
	}

	size_t used = text_width(line->str);
	g_autofree char *name = text_fit(entry->name, MAX(columns->width, used + 8) - used);

	g_string_append(line, name);
	append_hidden(line, entry, columns->width);
	return g_string_free(line, false);
}

static char *tabs_line(const struct browser *browser, size_t width)
{
	enum list_kind current =
		browser->query.kind == LIST_CALLERS ? LIST_FUNCTIONS : browser->query.kind;
	const char *status = browser->paused ? "PAUSED" : browser->status;
	GString *line = g_string_new(" hotmap top  ");

	for (const enum list_kind *tab = browser_tabs(browser); *tab != LIST_CALLERS; tab++)
		g_string_append_printf(line, *tab == current ? " [%s]" : "  %s ", tab_names[*tab]);
	g_string_append_printf(line, "  %*s", (int)(width - MIN(width, line->len + 3)), status);
	return g_string_free(line, false);
}

/* Says what the shares are of. */
static char *choice_line(const struct browser *browser)
{
	const struct profile *profile = browser->profile;
	const struct profile_event *event = event_or_default(profile, browser->query.series);
	GString *line = g_string_new(NULL);
	bool in_calls = false;

	if (source_is_estimate(event->source))
		g_string_append(line, "Levels are estimates. Shares of time");
	else
		g_string_append_printf(line, "Shares of %s",
				       browser->list->by_weight ? weight_name(event) : "samples");
	if (browser_next_series(browser) != browser->query.series) {
		g_autofree char *name = series_name(profile, browser->query.series);

		g_string_append_printf(line, " of %s", name);
	}
	for (guint i = 0; i < browser->steps->len; i++) {
		const struct list_step *step = &g_array_index(browser->steps, struct list_step, i);

		g_string_append_printf(line, "%s %s",
				       in_calls ? " ←"
				       : i	? ", in"
						: " in",
				       step->name);
		in_calls = step->kind == LIST_FUNCTIONS;
	}
	if (in_calls)
		g_string_append(line, ", by caller");
	if (browser->filter->len)
		g_string_append_printf(line, " · only rows with \"%s\"", browser->filter->str);
	return g_string_free(line, false);
}

static void add_line(GArray *lines, enum line_style style, char *text)
{
	g_array_append_vals(lines, &(struct screen_line){ text, style }, 1);
}

/* A long text loses its start, so that the user sees what is being typed. */
static char *prompt_line(const char *prompt, const char *typed, size_t width)
{
	while (*typed && strlen(prompt) + text_width(typed) >= width)
		typed = g_utf8_next_char(typed);
	return g_strconcat(prompt, typed, NULL);
}

static void add_footer(GArray *lines, const struct browser *browser, size_t width)
{
	bool is_calls =
		browser->query.kind == LIST_FUNCTIONS || browser->query.kind == LIST_CALLERS;
	bool can_go_back = browser->steps->len || browser->filter->len;

	if (browser->annotated)
		add_line(lines, STYLE_QUIET, g_strdup("q quit  Esc back  arrows scroll  p pause"));
	else if (browser->prompt == PROMPT_FILTER)
		add_line(lines, STYLE_PROMPT, prompt_line("Filter: ", browser->filter->str, width));
	else if (browser->prompt == PROMPT_SAVE)
		add_line(lines, STYLE_PROMPT,
			 prompt_line("Save as (.txt .html .svg .pb.gz): ", browser->path->str,
				     width));
	else
		add_line(lines, STYLE_QUIET,
			 g_strconcat("q quit  Tab list  Enter ", is_calls ? "callers" : "open",
				     browser->query.kind == LIST_FUNCTIONS ? "  a code" : "",
				     can_go_back ? "  Esc back" : "",
				     "  s sort  / filter  p pause  w save",
				     browser_next_series(browser) != browser->query.series
					     ? "  e event"
					     : "",
				     NULL));
}

/* On as many lines as it needs, up to three. */
static GPtrArray *wrap_message(const char *message, size_t width)
{
	GPtrArray *lines = g_ptr_array_new();
	g_auto(GStrv) words = g_strsplit(message ? message : "", " ", -1);
	g_autoptr(GString) line = g_string_new(NULL);

	for (char **word = words; *word; word++) {
		g_string_append_printf(line, "%s%s", line->len ? " " : "", *word);
		if (word[1] &&
		    (lines->len == 2 || text_width(line->str) + text_width(word[1]) < width))
			continue;
		g_ptr_array_add(lines, g_strdup(line->str));
		g_string_truncate(line, 0);
	}
	return lines;
}

static const char *why_empty(const struct browser *browser)
{
	if (browser->filter->len && browser->list->entries->len)
		return "No row matches the filter.";
	return browser->list->all.values.samples ? "Nothing calls it." : "No samples.";
}

static void clear_line(void *line)
{
	g_free(((struct screen_line *)line)->text);
}

static void add_list(GArray *lines, const struct browser *browser, size_t width, size_t page_rows)
{
	struct columns columns = choose_columns(browser, width);
	g_autofree char *choice = choice_line(browser);

	add_line(lines, STYLE_PLAIN, text_fit(choice, width));
	add_line(lines, STYLE_COLUMNS, title_line(&columns));
	for (guint row = browser->first_row; row < browser->first_row + page_rows; row++) {
		if (row < browser->rows->len)
			add_line(lines, row == browser->selected ? STYLE_SELECTED : STYLE_PLAIN,
				 entry_line(&columns, g_ptr_array_index(browser->rows, row)));
		else
			add_line(lines, STYLE_QUIET, g_strdup(row == 0 ? why_empty(browser) : ""));
	}
}

static void add_annotation(GArray *lines, const struct browser *browser, size_t width, size_t rows)
{
	char **next = browser->annotation + browser->annotation_row;

	for (size_t row = 0; row < rows; row++)
		add_line(lines, STYLE_PLAIN, text_fit(*next ? *next++ : "", width));
}

GArray *screen_compose(struct browser *browser, size_t width, size_t height)
{
	GArray *lines = g_array_new(false, false, sizeof(struct screen_line));
	g_autoptr(GPtrArray) message = wrap_message(browser->message, width);
	size_t page_rows = height - MIN(height, HEADING_LINES + message->len + 1);
	g_autofree char *headline = summary_headline(browser->profile);

	g_array_set_clear_func(lines, clear_line);
	browser_fit(browser, page_rows);
	add_line(lines, STYLE_TITLE, tabs_line(browser, width));
	add_line(lines, STYLE_QUIET, text_fit(headline, width));
	if (browser->annotated)
		add_annotation(lines, browser, width, page_rows + 2);
	else
		add_list(lines, browser, width, page_rows);
	for (guint i = 0; i < message->len; i++)
		add_line(lines, STYLE_MESSAGE, g_ptr_array_index(message, i));
	/* On a very low screen, the last line matters most: it may be a prompt. */
	g_array_set_size(lines, MIN(lines->len, MAX(height, 1) - 1));
	add_footer(lines, browser, width);
	return lines;
}

void screen_write(const struct browser *browser, FILE *stream)
{
	struct columns columns = choose_columns(browser, NO_LIMIT);
	g_autofree char *headline = summary_headline(browser->profile);
	g_autofree char *choice = choice_line(browser);
	g_autofree char *titles = title_line(&columns);

	fprintf(stream, "%s\n%s\n\n%s\n", headline, choice, titles);
	for (guint row = 0; row < browser->rows->len; row++) {
		g_autofree char *line = entry_line(&columns, g_ptr_array_index(browser->rows, row));

		fprintf(stream, "%s\n", line);
	}
}
