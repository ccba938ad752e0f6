/* The table of a wait event: each thread group's time by state, and then where it waits. */
#include "analysis/wait_list.h"
#include "output/text/table.h"

#define MOST_GROUPS 12
#define MOST_WAITS 20
#define MOST_IDLE_WAITS 8
/* Past the first few rows, a wait is shown if it has one part in this many of the time. */
#define FIRST_WAITS 5
#define LEAST_WAIT_SHARE 500
/* A waker is shown if it ended one part in this many of a row's time. */
#define LEAST_WAKER_SHARE 10

static void add_time(struct text_table *table, uint64_t ns)
{
	text_table_add(table, ns ? TIME_TEXT(ns) : "");
}

static void add_count(struct text_table *table, uint64_t count)
{
	text_table_add(table, count ? COUNT_TEXT(count) : "");
}

static void print_rest(guint rows, uint64_t rest_ns, FILE *stream)
{
	if (rows)
		fprintf(stream, "… and %s more, with %s; -f csv has them all\n", COUNT_TEXT(rows),
			TIME_TEXT(rest_ns));
}

static void print_groups(const struct wait_list *list, uint8_t event, FILE *stream)
{
	g_autoptr(text_table) table = text_table_create();
	guint count = 0;
	uint64_t rest_ns = 0;

	table_key_columns(table, &list->rows->by);
	text_table_column(table, "Thread group", COLUMN_NAME);
	text_table_column(table, "Threads", COLUMN_NUMBER);
	text_table_column(table, "Time", COLUMN_NUMBER);
	for (enum thread_state state = STATE_RUNNING; state < STATE_COUNT; state++)
		text_table_column(table, state_names[state], COLUMN_NUMBER);
	for (guint i = 0; i < list->groups->len; i++) {
		const struct thread_group *group = list->groups->pdata[i];

		if (group->event != event)
			continue;
		if (++count > MOST_GROUPS) {
			rest_ns += group->total_ns;
			continue;
		}
		table_key_cells(table, list->rows, group->row);
		text_table_add(table, group->name);
		add_count(table, group->threads);
		add_time(table, group->total_ns);
		for (enum thread_state state = STATE_RUNNING; state < STATE_COUNT; state++)
			text_table_share(table, group->state_ns[state],
					 group->state_ns[state] ? group->total_ns : 0);
	}
	text_table_print(table, stream);
	print_rest(count - MIN(count, MOST_GROUPS), rest_ns, stream);
}

/* The columns before the keys. */
static const char *const figure_titles[] = { "Total",  "Share",	  "Waits",
					     "Median", "Longest", "Threads" };

/* Each on a line of its own, in the last column. */
static void add_wakers(struct text_table *table, const struct wait_list *list,
		       const struct wait_entry *entry)
{
	for (int i = 0; i < WAIT_MOST_WAKERS && entry->wakers[i].text; i++) {
		const struct wait_waker *waker = &entry->wakers[i];
		g_autofree char *text = text_shorten_templates(waker->text, TEXT_NAME_WIDTH);

		if (i && waker->total_ns < entry->total_ns / LEAST_WAKER_SHARE)
			break;
		for (size_t cell = G_N_ELEMENTS(figure_titles) + list->rows->by.count + 2; cell--;)
			text_table_add(table, "");
		text_table_printf(table, "  %.0f%% woken by %s",
				  100.0 * waker->total_ns / MAX(entry->total_ns, 1), text);
	}
}

static void add_wait(struct text_table *table, const struct wait_list *list,
		     const struct wait_entry *entry, uint64_t whole_ns, bool with_group)
{
	g_autofree char *path = text_shorten_templates(entry->path, TEXT_NAME_WIDTH);
	g_autofree char *call = text_shorten_templates(entry->call, 0);

	add_time(table, entry->total_ns);
	text_table_share(table, entry->total_ns, whole_ns);
	add_count(table, entry->is_idle ? 0 : entry->count);
	add_time(table, entry->is_idle ? 0 : entry->median_ns);
	add_time(table, entry->is_idle ? 0 : entry->longest_ns);
	add_count(table, entry->threads);
	table_key_cells(table, list->rows, entry->group->row);
	text_table_add(table, with_group ? entry->group->name : "");
	text_table_add(table, state_names[entry->state]);
	text_table_printf(table, "%s%s%s%s", *path ? path : "[no stack]", *call ? " (" : "", call,
			  *call ? ")" : "");
	add_wakers(table, list, entry);
}

static void print_waits(const struct wait_list *list, uint8_t event, bool idle, FILE *stream)
{
	g_autoptr(text_table) table = text_table_create();
	guint most = idle ? MOST_IDLE_WAITS : MOST_WAITS, count = 0, groups = 0;
	uint64_t whole_ns = 0, rest_ns = 0;

	for (guint i = 0; i < list->groups->len; i++) {
		const struct thread_group *group = list->groups->pdata[i];

		groups += group->event == event;
		whole_ns += group->event == event ? group->total_ns : 0;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(figure_titles); i++)
		text_table_column(table, figure_titles[i], COLUMN_NUMBER);
	table_key_columns(table, &list->rows->by);
	text_table_column(table, "Thread group", COLUMN_NAME);
	text_table_column(table, "State", COLUMN_TEXT);
	text_table_column(table, "Where", COLUMN_TEXT);
	for (guint i = 0; i < list->entries->len; i++) {
		const struct wait_entry *entry = list->entries->pdata[i];

		if (entry->group->event != event || entry->is_idle != idle)
			continue;
		if (count >= FIRST_WAITS && entry->total_ns < whole_ns / LEAST_WAIT_SHARE)
			most = MIN(most, count);
		if (++count > most)
			rest_ns += entry->total_ns;
		else
			add_wait(table, list, entry, whole_ns, groups > 1);
	}
	if (!count)
		return;
	fputs(idle ? "\nThreads that slept all the time, idle or stuck:\n" : "\n", stream);
	text_table_print(table, stream);
	print_rest(count - MIN(count, most), rest_ns, stream);
}

void wait_table_write(const struct profile *profile, const struct view *view, FILE *stream)
{
	g_autoptr(wait_list) list = wait_list_create(profile, &view->by);
	int event = -1;

	for (guint i = 0; i < list->groups->len; i++) {
		const struct thread_group *group = list->groups->pdata[i];

		if (group->event == event)
			continue;
		event = group->event;
		table_begin_series(profile, event, stream);
		print_groups(list, event, stream);
		print_waits(list, event, false, stream);
		print_waits(list, event, true, stream);
	}
}
