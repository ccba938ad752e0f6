#include "findings/inquiry.h"

#include "analysis/frame.h"
#include "analysis/rows.h"

bool inquiry_counts(const struct inquiry *inquiry, const struct sample_key *key)
{
	enum source source = event_or_default(inquiry->profile, key->event)->source;

	return inquiry->findings->is_estimate ? source == SOURCE_TIMER : source_is_measured(source);
}

bool inquiry_matters(const struct inquiry *inquiry, double cost, uint64_t samples, double share)
{
	return samples >= LEAST_FINDING_SAMPLES && cost >= share * inquiry->cost &&
	       cost > inquiry->least_cost;
}

void inquiry_add(struct inquiry *inquiry, struct finding finding, double cost)
{
	finding.share = MIN(cost / inquiry->cost, 1);
	g_array_append_val(inquiry->findings->list, finding);
}

char *code_text_of(const struct stack *stack)
{
	if (!stack || !stack->location)
		return g_strdup("[unknown]");

	struct charged_line charged = inlines_charge(INLINES_OWN, stack);
	const struct source_line *line =
		charged.location->line_count ? &charged.location->lines[charged.line] : NULL;
	GString *text = g_string_new(NULL);

	location_append_name(charged.location, charged.line, text);
	if (line && line->file && line->line) {
		g_autofree char *file = g_path_get_basename(line->file);

		g_string_append_printf(text, " (%s:%u)", file, line->line);
	}
	return g_string_free(text, false);
}

bool level_is_memory(enum level level)
{
	return level == LEVEL_DRAM || level == LEVEL_REMOTE_DRAM || level == LEVEL_CXL ||
	       level == LEVEL_PMEM;
}
