#include "output/picture/svg_graph.h"

#include "base/text.h"
#include "output/common/text_table.h"

/* Sizes are in pixels. Across, all is in percent, so that the script can follow the window. */
#define PICTURE_WIDTH 1200
#define MARGIN 12
#define FRAME_HEIGHT 18
#define LINE_HEIGHT 18
#define TITLE_HEIGHT 30
#define CONTROLS_HEIGHT 38
#define CAPTION_COLUMNS 160
/* graph.js has these too. */
#define COLUMN_WIDTH 7.25 /* of the monospaced font */
#define THIN_WIDTH 5	  /* a narrower frame has no room for a gap around it */

/* A browser zooms this many frames without a pause. */
#define FRAME_BUDGET 6000

static const char script[] = {
#include "web/graph.js.bytes"
	0
};

static const char style[] = {
#include "web/graph.css.bytes"
	0
};

struct drawing {
	const struct svg_graph *graph;
	FILE *stream;
	uint64_t least_total; /* of a frame that is drawn by itself */
	uint32_t top_depth;
	struct frame_look look;
};

void frame_look_add_stripe(struct frame_look *look, uint32_t color, double share)
{
	look->stripes[look->stripe_count].color = color;
	look->stripes[look->stripe_count++].share = share;
}

uint64_t *svg_graph_totals(const struct call_tree *tree, const struct profile *profile,
			   const uint32_t *leaves, uint32_t stripes)
{
	uint64_t *totals = g_new0(uint64_t, tree->node_count);

	for (guint i = 0; i < profile->samples->len; i++)
		if (stripes & 1U << palette_stripe_of(&profile_sample(profile, i)->key))
			totals[leaves[i]] += profile_sample(profile, i)->values.samples;
	for (uint32_t node = tree->node_count - 1; node > 0; node--)
		totals[tree->nodes[node].parent] += totals[node];
	return totals;
}

/*
 * As many frames as the budget allows are kept for zooming, down to a millionth of the graph. Those
 * of a thousandth, which is about a pixel, are always drawn.
 */
uint64_t svg_graph_least_width(const struct svg_graph *graph)
{
	const struct call_tree *tree = graph->tree;
	uint64_t whole = svg_graph_width(graph, tree->nodes);
	uint32_t by_bits[65] = { 0 };
	uint32_t wider = 0;
	int bits = 64;

	for (uint32_t node = 0; node < tree->node_count; node++)
		by_bits[g_bit_storage(svg_graph_width(graph, &tree->nodes[node]))]++;
	for (; bits > 0 && wider + by_bits[bits] <= FRAME_BUDGET; bits--)
		wider += by_bits[bits];
	return MAX(1, CLAMP(1UL << MIN(bits, 63), whole / 1000000, whole / 1000));
}

static uint32_t top_depth(const struct svg_graph *graph, uint64_t least_total)
{
	const struct call_tree *tree = graph->tree;
	uint32_t top = 0;

	/* A node's narrow children are drawn too, as one frame. */
	for (uint32_t node = 1; node < tree->node_count; node++)
		if (svg_graph_width(graph, &tree->nodes[tree->nodes[node].parent]) >= least_total)
			top = MAX(top, tree->nodes[node].depth);
	return top;
}

static void write_text(const char *text, gssize length, FILE *stream)
{
	g_autofree char *escaped = g_markup_escape_text(text, length);

	fputs(escaped, stream);
}

/* As graph.js cuts it. */
static void write_label(const char *whole, size_t length, double pixels, FILE *stream)
{
	long columns = (long)((pixels - 6) / COLUMN_WIDTH);
	g_autofree char *copy = g_strndup(whole, columns >= 3 ? length : 0);
	g_autofree char *name = text_shorten_templates(copy, MAX(columns, 0));

	fputs("<text x=\"5\" y=\"13\">", stream);
	if (!*name || g_utf8_strlen(name, -1) <= columns) {
		write_text(name, -1, stream);
	} else {
		write_text(name, g_utf8_offset_to_pointer(name, columns - 1) - name, stream);
		fputs("…", stream);
	}
	fputs("</text>", stream);
}

/* A nested <svg> clips its label, and scales its stripes when it is zoomed. */
static void write_frame(const struct drawing *drawing, const struct call_node *node, uint64_t start,
			bool is_merged)
{
	const struct frame_look *look = &drawing->look;
	const char *name = node->frame ? node->frame->text : "all";
	size_t length = node->frame ? node->frame->name_length : strlen(name);
	double whole = svg_graph_width(drawing->graph, drawing->graph->tree->nodes);
	double share = whole ? svg_graph_width(drawing->graph, node) / whole : 1;
	double pixels = share * (PICTURE_WIDTH - 2 * MARGIN);
	double left = 0;
	FILE *stream = drawing->stream;

	fprintf(stream, "<svg x=\"%.7f%%\" y=\"%u\" width=\"%.7f%%\" height=\"%d\" class=\"%s%s\">",
		whole ? 100 * (start / whole) : 0,
		(drawing->top_depth - node->depth) * FRAME_HEIGHT, 100 * share, FRAME_HEIGHT,
		is_merged ? "narrow " : "", pixels < THIN_WIDTH ? "thin" : "");
	fputs("<title>", stream);
	if (!is_merged) {
		write_text(name, length, stream);
		fputc('\n', stream);
	}
	write_text(look->figures->str, -1, stream);
	fputs("</title>", stream);
	for (unsigned int i = 0; i < look->stripe_count; i++) {
		fprintf(stream,
			"<rect x=\"%.4g%%\" width=\"100%%\" height=\"100%%\" fill=\"#%06x\"/>",
			100 * left, look->stripes[i].color);
		left += look->stripes[i].share;
	}
	/* Stripes alone would not show where one frame ends and the next begins. */
	if (drawing->graph->is_striped && !is_merged)
		fputs("<rect class=\"start\" width=\"2.5\" height=\"100%\" fill-opacity=\".6\"/>",
		      stream);
	fputs("<rect class=\"edge\" width=\"100%\" height=\"100%\" rx=\"2\" fill=\"none\"/>",
	      stream);
	write_label(name, is_merged ? 0 : length, pixels, stream);
	fputs("</svg>\n", stream);
}

/*
 * The children that are too narrow become one frame, so that they do not pass for their parent's
 * own samples. Returns its total.
 */
static uint64_t write_narrow_children(struct drawing *drawing, uint32_t parent, uint64_t start)
{
	const struct call_node *nodes = drawing->graph->tree->nodes;
	struct call_node merged = { .depth = nodes[parent].depth + 1 };
	uint32_t count = 0;

	for (uint32_t child = parent + 1; child < nodes[parent].end; child = nodes[child].end) {
		uint64_t width = svg_graph_width(drawing->graph, &nodes[child]);

		if (width < drawing->least_total) {
			merged.total += width;
			count++;
		}
	}
	if (merged.total == 0)
		return 0;
	merged.total_weight = merged.total;
	drawing->look.stripe_count = 0;
	frame_look_add_stripe(&drawing->look, 0xe9ebef, 1);
	g_string_printf(drawing->look.figures, "%s frame%s too narrow to draw", COUNT_TEXT(count),
			count == 1 ? "" : "s");
	write_frame(drawing, &merged, start, true);
	return merged.total;
}

static void write_frames(struct drawing *drawing)
{
	const struct svg_graph *graph = drawing->graph;
	/* Where the next frame of each depth starts. */
	g_autofree uint64_t *starts = g_new0(uint64_t, drawing->top_depth + 2);
	g_autoptr(GString) figures = g_string_new(NULL);

	drawing->look.figures = figures;
	for (uint32_t index = 0; index < graph->tree->node_count;) {
		const struct call_node *node = &graph->tree->nodes[index];

		if (index > 0 && svg_graph_width(graph, node) < drawing->least_total) {
			index = node->end;
			continue;
		}

		uint64_t start = starts[node->depth];

		drawing->look.stripe_count = 0;
		g_string_truncate(figures, 0);
		graph->paint(index, &drawing->look, graph->context);
		write_frame(drawing, node, start, false);
		starts[node->depth] += svg_graph_width(graph, node);
		starts[node->depth + 1] = start + write_narrow_children(drawing, index, start);
		index++;
	}
}

static void write_note(const char *text, int x, int y, FILE *stream)
{
	fprintf(stream, "<text class=\"note\" x=\"%d\" y=\"%d\" fill=\"#586071\">", x, y);
	write_text(text, -1, stream);
	fputs("</text>\n", stream);
}

/* Breaks it into lines at spaces, and returns the baseline of the last. */
static int write_caption(const char *caption, int y, FILE *stream)
{
	g_auto(GStrv) words = g_strsplit(caption, " ", -1);
	g_autoptr(GString) line = g_string_new(NULL);

	fputs("<g class=\"caption\">\n", stream);
	for (char **word = words; *word; word++) {
		g_string_append(line, *word);
		if (word[1] && text_width(line->str) + text_width(word[1]) < CAPTION_COLUMNS) {
			g_string_append_c(line, ' ');
			continue;
		}
		y += LINE_HEIGHT;
		write_note(line->str, MARGIN, y, stream);
		g_string_truncate(line, 0);
	}
	fputs("</g>\n", stream);
	return y;
}

/* Returns its height. */
static int write_heading(const struct svg_graph *graph, FILE *stream)
{
	int y = TITLE_HEIGHT;

	fprintf(stream,
		"<text class=\"heading\" x=\"%d\" y=\"%d\" font-family=\"system-ui, sans-serif\" "
		"font-size=\"17\" font-weight=\"bold\">",
		MARGIN, y - 4);
	write_text(graph->title, -1, stream);
	fputs("</text>\n", stream);
	for (guint i = 0; i < graph->captions->len; i++)
		y = write_caption(g_ptr_array_index(graph->captions, i), y, stream);
	return y + MARGIN;
}

/* It lies under the root, where the reader of a tall graph starts. Returns where it ends. */
static int write_legend(const GArray *legend, int y, FILE *stream)
{
	int x = PICTURE_WIDTH;

	fputs("<g id=\"legend\">\n", stream);
	for (guint i = 0; i < legend->len; i++) {
		const struct swatch *swatch = &g_array_index(legend, struct swatch, i);
		int width = 17 + (int)((text_width(swatch->name) + 2) * COLUMN_WIDTH);

		if (x + width > PICTURE_WIDTH) {
			x = MARGIN;
			y += LINE_HEIGHT + 2;
		}
		fprintf(stream,
			"<rect x=\"%d\" y=\"%d\" width=\"12\" height=\"12\" rx=\"3\" "
			"fill=\"#%06x\"/>",
			x, y - 10, swatch->color);
		write_note(swatch->name, x + 17, y, stream);
		x += width;
	}
	fputs("</g>\n", stream);
	return y + 2;
}

static void write_controls(int y, FILE *stream)
{
	fprintf(stream,
		"<foreignObject id=\"controls\" y=\"%d\" width=\"100%%\" height=\"%d\">"
		"<div xmlns=\"http://www.w3.org/1999/xhtml\">"
		"<output id=\"details\">Click a frame to zoom, or use the arrow keys, Enter and "
		"Escape.</output><output id=\"matched\"/>"
		"<input id=\"search\" type=\"search\" placeholder=\"Search: text or regex ( / )\" "
		"aria-label=\"Search functions\" spellcheck=\"false\"/>"
		"<button id=\"reset-zoom\">Reset zoom</button></div></foreignObject>\n",
		y, CONTROLS_HEIGHT);
}

void svg_graph_write(const struct svg_graph *graph, FILE *stream)
{
	struct drawing drawing = { graph, stream, svg_graph_least_width(graph) };
	g_autofree char *texts = NULL;
	size_t texts_size;
	/* The picture's height comes first, and depends on how its texts wrap. */
	FILE *aside = open_memstream(&texts, &texts_size);

	if (!aside)
		g_error("out of memory");

	drawing.top_depth = top_depth(graph, drawing.least_total);

	int frames_y = write_heading(graph, aside);
	int frames_height = (drawing.top_depth + 1) * FRAME_HEIGHT;
	int controls_y = write_legend(graph->legend, frames_y + frames_height, aside);
	int height = controls_y + CONTROLS_HEIGHT;

	fclose(aside);

	fprintf(stream,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
		"viewBox=\"0 0 %d %d\" fill=\"#14171c\" font-size=\"12\" "
		"font-family=\"ui-monospace, DejaVu Sans Mono, Menlo, Consolas, monospace\">\n"
		"<style><![CDATA[\n%s]]></style>\n"
		"<rect id=\"page\" width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n%s"
		"<svg id=\"frames\" x=\"1%%\" y=\"%d\" width=\"98%%\" height=\"%d\">\n",
		PICTURE_WIDTH, height, PICTURE_WIDTH, height, style, texts, frames_y,
		frames_height);
	write_frames(&drawing);
	fputs("</svg>\n", stream);
	write_controls(controls_y, stream);
	fprintf(stream, "<script><![CDATA[\n'use strict';\n%s]]></script>\n</svg>\n", script);
}
