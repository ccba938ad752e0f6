/* Findings from contended lines. Lines with the same verdict on the same fields make one. */
#include "analysis/contention.h"
#include "base/text.h"
#include "findings/inquiry.h"

#define LEAST_SHARE 0.05

struct fight {
	const struct contended_line *line; /* the first, which has the most HITM */
	const struct line_access *victim;  /* its most contended access */
	const struct line_access *rival;   /* another thread's busiest at another offset, or NULL */
	uint64_t line_count, samples, hitm;
	double cost;
};

static void choose_accesses(struct fight *fight)
{
	const struct line_access *first = (void *)fight->line->accesses->data;
	const struct line_access *end = first + fight->line->accesses->len;

	fight->victim = first;
	for (const struct line_access *access = first; access < end; access++)
		if (access->counts.hitm > fight->victim->counts.hitm)
			fight->victim = access;
	for (const struct line_access *access = first; access < end; access++)
		if (access->offset != fight->victim->offset &&
		    access->task->tid != fight->victim->task->tid &&
		    (!fight->rival || access->counts.samples > fight->rival->counts.samples))
			fight->rival = access;
}

static const char *name_of(const struct line_access *access)
{
	return access->field
		       ?: access->object && access->object->name ? access->object->name
								 : "data";
}

static bool is_false(const struct fight *fight)
{
	return fight->line->sharing == SHARING_FALSE || fight->line->sharing == SHARING_BOTH;
}

static char *title_of(const struct fight *fight)
{
	const struct line_access *one = fight->victim, *other = fight->rival;
	g_autofree char *verdict = g_strdup(contended_line_verdict(fight->line));

	verdict[0] = g_ascii_toupper(verdict[0]);
	if (fight->line->sharing == SHARING_UNKNOWN)
		return g_strdup_printf("Cache lines of %s pass between CPUs", name_of(one));
	if (!is_false(fight))
		return g_strdup_printf("%s: threads take %s from each other", verdict,
				       name_of(one));
	if (!other)
		return g_strdup_printf("%s: %s shares a cache line with what another CPU writes",
				       verdict, name_of(one));
	if (name_of(one) == name_of(other))
		return g_strdup_printf("%s: threads use neighbouring parts of %s", verdict,
				       name_of(one));

	bool in_order = one->offset < other->offset;

	return g_strdup_printf("%s: %s and %s share a cache line", verdict,
			       name_of(in_order ? one : other), name_of(in_order ? other : one));
}

/* A mutex is a union of libc's own members, which say nothing. */
static char *without_private_members(const char *text)
{
	g_auto(GStrv) parts = g_regex_split_simple("\\.\\{__[\\w|]*\\}", text, 0, 0);

	return g_strjoinv("", parts);
}

static void append_access(GString *text, const struct line_access *access)
{
	g_autofree char *code = code_text_of(&(struct stack){ .location = access->location });

	g_string_append_printf(text, " Thread %s-%u uses offset 0x%x, in %s.", access->task->comm,
			       access->task->tid, access->offset, code);
}

static char *evidence_of(const struct fight *fight)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "In %s of %s samples on ", COUNT_TEXT(fight->hitm),
			COUNT_TEXT(fight->samples));
	if (fight->line_count > 1)
		g_string_append_printf(text, "%s lines, such as ", COUNT_TEXT(fight->line_count));
	g_string_append_printf(text, "line 0x%lx, %s.", fight->line->address,
			       fight->line->is_estimate ? "another CPU wrote to it at that moment"
			       : fight->line->by_peers	? "it came from another core"
							: "another core had modified it");
	append_access(text, fight->victim);
	if (fight->rival && is_false(fight))
		append_access(text, fight->rival);
	else if (fight->line->thread_count > 1)
		g_string_append_printf(text, " In all, %u threads use it.",
				       fight->line->thread_count);
	return g_string_free(text, false);
}

static void add_finding(struct inquiry *inquiry, const struct fight *fight, const char *title)
{
	struct finding finding = { .samples = fight->samples,
				   .title = g_strdup(title),
				   .evidence = evidence_of(fight) };

	if (is_false(fight)) {
		finding.kind = FINDING_FALSE_SHARING;
		finding.remedy = g_strdup_printf(
			"Give each thread's data a line of its own: align "
			"it to %u bytes, or pad between them.%s",
			inquiry->profile->sizes.line_bytes,
			fight->line->sharing == SHARING_BOTH
				? " What they do share will still cost, until they share less."
				: "");
	} else if (fight->line->sharing == SHARING_TRUE) {
		finding.kind = FINDING_TRUE_SHARING;
		finding.remedy = g_strdup("Share less: keep a copy for each thread and add them up "
					  "later, or split the lock. Padding will not help.");
	} else {
		finding.kind = FINDING_CONTENTION;
		finding.remedy =
			g_strdup("Keep the data with one thread, or hand it over in larger "
				 "batches. A longer run with --by cacheline shows who uses "
				 "which offset.");
	}
	inquiry_add(inquiry, finding, fight->cost);
}

static void add_line(const struct inquiry *inquiry, GHashTable *fights,
		     const struct contended_line *line)
{
	const struct access_counts *counts = &line->counts;
	struct fight first = { line };
	double cost = inquiry_cost(inquiry, counts->weight, counts->latency_cycles);

	choose_accesses(&first);

	g_autofree char *full_title = title_of(&first);
	g_autofree char *title = without_private_members(full_title);
	struct fight *fight = g_hash_table_lookup(fights, title);

	if (!fight) {
		fight = g_memdup2(&first, sizeof(first));
		g_hash_table_insert(fights, g_steal_pointer(&title), fight);
	}
	/* A latency says by itself how little an uncontended access cost. */
	if (!inquiry->by_latency)
		cost *= (double)counts->hitm / (double)counts->samples;
	fight->line_count++;
	fight->samples += counts->samples;
	fight->hitm += counts->hitm;
	fight->cost += cost;
}

void sharing_search(struct inquiry *inquiry)
{
	g_autoptr(GPtrArray) lines = contention_find(inquiry->profile);
	g_autoptr(GHashTable) fights =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	GHashTableIter each;
	struct fight *fight;
	char *title;

	for (guint i = 0; i < lines->len; i++) {
		const struct contended_line *line = lines->pdata[i];

		if (line->counts.hitm && line->is_estimate == inquiry->findings->is_estimate)
			add_line(inquiry, fights, line);
	}
	g_hash_table_iter_init(&each, fights);
	while (g_hash_table_iter_next(&each, (void **)&title, (void **)&fight))
		if (inquiry_matters(inquiry, fight->cost, fight->hitm, LEAST_SHARE))
			add_finding(inquiry, fight, title);
}
