#include "findings/findings.h"

#include "output/common/text_table.h"
#include "output/text/data_views.h"

#define LABEL_WIDTH 13
/* A longer sentence has its templates shortened. */
#define SENTENCE_WIDTH 140

/* One sentence to a line, the first of them after the label. */
static void write_sentences(const char *label, int indent, const char *text, FILE *stream)
{
	g_auto(GStrv) sentences = g_strsplit(text, ". ", -1);

	for (char **sentence = sentences; *sentence; sentence++) {
		g_autofree char *line = text_shorten_templates(*sentence, SENTENCE_WIDTH);

		fprintf(stream, "%-*s%s%s\n", indent, sentence == sentences ? label : "", line,
			sentence[1] ? "." : "");
	}
}

void findings_write(const struct profile *profile, const struct view *view, FILE *stream)
{
	g_autoptr(findings) findings = findings_create(profile);

	if (!findings)
		return;
	fprintf(stream, "\nFindings%s:%s\n", findings->is_estimate ? ", estimated" : "",
		findings->summary ? " none" : "");
	if (findings->summary)
		write_sentences("", 3, findings->summary, stream);
	for (guint i = 0; i < findings->list->len; i++) {
		const struct finding *finding = &g_array_index(findings->list, struct finding, i);
		g_autofree char *title = text_shorten_templates(finding->title, SENTENCE_WIDTH);

		fprintf(stream, "%u. %s (%.0f%% of the %s)\n", i + 1, title, 100 * finding->share,
			findings->measure);
		write_sentences("   Evidence:", LABEL_WIDTH, finding->evidence, stream);
		write_sentences("   Remedy:", LABEL_WIDTH, finding->remedy, stream);
	}
}
