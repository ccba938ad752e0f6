/*
 * A comparison as one page that needs no network. Its text and tables have no script; the flame
 * graph is the SVG, in a frame of its own.
 */
#include <math.h>

#include "output/diff/diff.h"
#include "output/diff/figures.h"
#include "output/diff/words.h"
#include "output/picture/html.h"

#define MOST_FOLDED_ROWS 500
#define MOST_GRAPH_HEIGHT 760
/* Room for the graph's captions to wrap in a narrow window. */
#define GRAPH_SLACK 24

static const char style[] = {
#include "web/diff.css.bytes"
	0
};

G_GNUC_PRINTF(2, 3) static void print_markup(FILE *stream, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_markup_vprintf_escaped(format, args);
	va_end(args);
	fputs(text, stream);
}

/* From the middle of the cell, to the right if it grew. `longest` fills a half. */
static void write_bar(const struct change *change, double longest, FILE *stream)
{
	double length = longest > 0 ? 50 * change->impact / longest : 0;

	fprintf(stream,
		"<td class=\"bar\"><svg aria-hidden=\"true\"><rect x=\"%.2f%%\" width=\"%.2f%%\" "
		"y=\"2\" height=\"12\"/><line x1=\"50%%\" x2=\"50%%\" y2=\"16\"/></svg></td>",
		50 + fmin(length, 0), fabs(length));
}

static void write_row(const struct comparison *comparison, const struct comparison_part *part,
		      const struct change_group *group, const struct change *change, double longest,
		      FILE *stream)
{
	g_autofree char *remark = diff_row_remark(change);
	g_autoptr(GString) name = g_string_new(NULL);

	for (unsigned int i = 0; i < group->by.count; i++)
		g_string_append_printf(name, "%s%s", i ? " · " : "",
				       *change->cells[i] ? change->cells[i] : "[unknown]");
	if (*LEVEL_TEXT(group, change))
		g_string_append_printf(name, "%s%s", name->len ? " · " : "",
				       LEVEL_TEXT(group, change));
	print_markup(stream,
		     "<tr class=\"%s\"><th scope=\"row\"><code>%s</code> <small>%s</small></th>"
		     "<td class=\"verdict\">%s</td><td class=\"growth\">%s</td><td>%s</td>"
		     "<td>%s</td><td>%s</td><td class=\"moved\">%s</td>",
		     verdict_names[change->verdict], name->str, remark,
		     verdict_names[change->verdict], GROWTH_TEXT(change->figures),
		     INTERVAL_TEXT(change), FIGURE_TEXT(comparison, part, change->figures[BEFORE]),
		     FIGURE_TEXT(comparison, part, change->figures[AFTER]),
		     MOVED_TEXT(comparison, part, change->figures));
	write_bar(change, longest, stream);
	fputs("</tr>\n", stream);
}

static void write_rows(const struct comparison *comparison, const struct comparison_part *part,
		       const struct change_group *group, guint first, guint end, FILE *stream)
{
	double longest = 0;

	for (guint i = 0; i < group->changes->len; i++)
		longest = fmax(longest, fabs(((struct change *)group->changes->pdata[i])->impact));
	fputs("<div class=\"rows\" tabindex=\"0\"><table><thead><tr><th>Name</th><th>Verdict</th>"
	      "<th>Growth</th><th>Interval</th><th>Before</th><th>After</th>"
	      "<th class=\"moved\">Moved</th><td class=\"bar\"></td></tr></thead><tbody>\n",
	      stream);
	for (guint i = first; i < end; i++)
		write_row(comparison, part, group, group->changes->pdata[i], longest, stream);
	fputs("</tbody></table></div>\n", stream);
}

static void write_group(const struct comparison *comparison, const struct comparison_part *part,
			const struct change_group *group, FILE *stream)
{
	g_autofree char *title = diff_group_title(comparison, part, group);
	guint shown = diff_rows_shown(comparison, group);
	guint end = MIN(group->changes->len, shown + MOST_FOLDED_ROWS);

	print_markup(stream, "<section><h2>%s</h2>\n", title);
	if (shown)
		write_rows(comparison, part, group, 0, shown, stream);
	if (shown < end) {
		g_autofree char *rest = diff_describe_rest(comparison, part, group, shown);

		print_markup(stream, "<details><summary>%s</summary>\n", rest);
		write_rows(comparison, part, group, shown, end, stream);
		if (end < group->changes->len)
			fputs("<p class=\"hint\">These moved the most; -f json has them all.</p>",
			      stream);
		fputs("</details>\n", stream);
	}
	fputs("</section>\n", stream);
}

/* Each run is a dot on a line that starts at zero, so that overlap and outliers show. */
static void write_runs(const struct comparison *comparison, const struct comparison_part *part,
		       FILE *stream)
{
	GArray *const *lists = comparison->runs->lists;
	const double *figure = part->run_figures;
	double largest = G_MINDOUBLE;

	for (guint run = 0; run < lists[BEFORE]->len + lists[AFTER]->len; run++)
		largest = fmax(largest, 1.03 * figure[run]);
	print_markup(stream, "<section class=\"runs\"><h2>%s: %s <small>%s</small></h2><dl>\n",
		     diff_measure_name(comparison, part), GROWTH_TEXT(part->whole.figures),
		     INTERVAL_TEXT(&part->whole));
	for (enum side side = BEFORE; side <= AFTER; side++) {
		fprintf(stream, "<dt>%s</dt><dd>%s", side == BEFORE ? "Before" : "After",
			FIGURE_TEXT(comparison, part, part->whole.figures[side]));
		if (lists[side]->len > 1)
			fprintf(stream, " ± %.1f%%", 100 * part->spreads[side]);
		fprintf(stream, "</dd><dd><svg><rect width=\"%.2f%%\" y=\"3\" height=\"14\"/>",
			100 * part->whole.figures[side] / largest);
		for (guint i = 0; i < lists[side]->len; i++, figure++)
			fprintf(stream,
				"<circle cx=\"%.2f%%\" cy=\"10\" r=\"4\"><title>Run %u: %s</title>"
				"</circle>",
				100 * *figure / largest, i + 1,
				FIGURE_TEXT(comparison, part, *figure));
		fputs("</svg></dd>\n", stream);
	}
	fputs("</dl><p class=\"hint\">Each dot is a run, and the bar is their "
	      "mean.</p></section>\n",
	      stream);
}

static void write_header(const struct diff *diff, FILE *stream)
{
	static const char *const gate_words[][2] = {
		[GATE_PASS] = { "pass", "passes" },
		[GATE_UNSURE] = { "unsure", "passes" },
		[GATE_FIXED_TIME] = { "unsure", "passes" },
		[GATE_FAIL] = { "fail", "fails" },
	};
	g_autofree char *headline = diff_headline(diff->comparison);
	g_autofree char *before = diff_describe_side(diff->comparison, BEFORE);
	g_autofree char *after = diff_describe_side(diff->comparison, AFTER);
	g_autoptr(GPtrArray) notes = diff_notes(diff->comparison);

	print_markup(stream, "<header><p class=\"brand\">hotmap diff</p><h1>%s</h1>\n", headline);
	if (diff->gate) {
		g_autofree char *gate = diff_describe_gate(diff->comparison, diff->gate);

		print_markup(stream, "<p id=\"gate\" class=\"%s\"><b>The gate %s:</b> %s.</p>\n",
			     gate_words[diff->gate->result][0], gate_words[diff->gate->result][1],
			     gate);
	}
	print_markup(stream, "<ul id=\"notes\"><li>Before: %s</li><li>After: %s</li>", before,
		     after);
	for (guint i = 0; i < notes->len; i++)
		print_markup(stream, "<li>%s</li>", (char *)notes->pdata[i]);
	fputs("</ul></header>\n", stream);
}

static char *draw_graph(const struct diff *diff)
{
	g_autofree char *graph = NULL;
	size_t size;
	FILE *stream = open_memstream(&graph, &size);

	if (!stream)
		g_error("out of memory");
	diff_svg_write(diff, false, stream);
	fclose(stream);
	return g_strndup(graph, size);
}

/* Of the text of the graph's element, in which no name of the profile can stand. */
static char *digest_of_element(const char *graph, const char *name)
{
	g_autofree char *opening = g_strdup_printf("<%s><![CDATA[", name);
	const char *start = strstr(graph, opening) + strlen(opening);
	g_autofree char *text = g_strndup(start, strstr(start, "]]>") - start);

	return html_digest(text);
}

/* The frame inherits the page's policy, which therefore names the graph's script and style. */
static void write_head(const char *graph, FILE *stream)
{
	g_autofree char *page_style = html_digest(style);
	g_autofree char *graph_style = digest_of_element(graph, "style");
	g_autofree char *graph_script = digest_of_element(graph, "script");
	g_autofree char *policy = g_strdup_printf(
		"default-src 'none'; script-src 'sha256-%s'; style-src 'sha256-%s' 'sha256-%s'; "
		"img-src data:; frame-src data:; base-uri 'none'; form-action 'none'",
		graph_script, page_style, graph_style);

	html_write_head("hotmap diff", policy, style, stream);
}

static void write_graph(const char *graph, FILE *stream)
{
	g_autofree char *encoded = g_base64_encode((const guchar *)graph, strlen(graph));
	long height = strtol(strstr(graph, " height=\"") + strlen(" height=\""), NULL, 10);

	fprintf(stream,
		"<section id=\"graph\"><iframe title=\"Flame graph of the change\" "
		"sandbox=\"allow-scripts\" height=\"%ld\" src=\"data:image/svg+xml;base64,%s\">"
		"</iframe></section>\n",
		MIN(height + GRAPH_SLACK, MOST_GRAPH_HEIGHT), encoded);
}

void diff_page_write(const struct diff *diff, FILE *stream)
{
	const struct comparison *comparison = diff->comparison;
	g_autofree char *graph = draw_graph(diff);

	write_head(graph, stream);
	write_header(diff, stream);
	fputs("<main>\n", stream);
	for (guint i = 0; i < comparison->parts->len; i++) {
		const struct comparison_part *part = comparison->parts->pdata[i];

		if (comparison->base != BASE_SHARE)
			write_runs(comparison, part, stream);
		for (guint at = 0; at < part->groups->len; at++)
			write_group(comparison, part, part->groups->pdata[at], stream);
		if (!i)
			write_graph(graph, stream);
	}
	fputs("</main>\n</body>\n</html>\n", stream);
}
