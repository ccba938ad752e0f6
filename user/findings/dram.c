/* Findings from waits for DRAM: why the data was not fetched ahead, or why so much of it was. */
#include "base/quantity.h"
#include "base/text.h"
#include "findings/dram_groups.h"

#define LEAST_SHARE 0.1
/* A prefetcher hides part of a scan, so the timer also counts the loop's own work on its loads. */
#define LEAST_SHARE_IN_ORDER 0.25
/* Less than this fits in most caches, so that its misses have some other cause. */
#define LEAST_BYTES (4 * MIB)
/* Where no type says otherwise, a step of this size leads to the next row, not the next struct. */
#define LEAST_ROW_BYTES 512
/* A field is hot with one in this many of its struct's samples. */
#define HOT_FIELD_ONE_IN 20
/* An instruction is named if it has one in this many of its group's. */
#define HOT_CODE_ONE_IN 10
#define MAX_FIELDS_NAMED 4

/* The members of a group's struct that its samples waited for. */
struct hot_fields {
	unsigned int count, lines;
	uint64_t bytes;
	char *names;
};

static struct hot_fields hot_fields_of(const struct dram_group *group)
{
	struct hot_fields hot = {};
	GString *names = g_string_new(NULL);
	uint64_t line_end = 0;

	for (uint32_t i = 0; group->layout && i < group->layout->member_count; i++) {
		const struct layout_member *member = &group->layout->members[i];
		size_t samples =
			GPOINTER_TO_SIZE(g_hash_table_lookup(group->fields, member->field));

		if (samples * HOT_FIELD_ONE_IN < group->samples || !member->name)
			continue;
		if (hot.count++ < MAX_FIELDS_NAMED)
			g_string_append_printf(names, "%s%s", names->len ? ", " : "", member->name);
		hot.bytes += member->size;
		if (member->offset >= line_end) {
			hot.lines++;
			line_end = member->offset + group->line_bytes;
		}
	}
	hot.names = g_string_free(g_string_append(names, hot.count > MAX_FIELDS_NAMED ? ", …" : ""),
				  false);
	return hot;
}

static enum data_kind data_kind_of(const struct dram_group *group)
{
	return group->example->object ? group->example->object->kind : DATA_UNKNOWN;
}

/* A block is better known by the pointer to it than by the line that allocated it. */
static const char *subject_of(const struct dram_group *group)
{
	const struct sample_key *example = group->example;

	if (!group->layout && example->field && example->object && example->object->site)
		return example->field;
	return group->subject ?: "[unknown]";
}

static bool goes_down_columns(const struct dram_group *group)
{
	const char *field = group->example->field;

	if (group->kind != TRAVERSAL_STEP || group->is_dense)
		return group->kind == TRAVERSAL_STRIDE;
	if (group->layout)
		return group->traversal.step >= MAX(2 * group->layout->size, LEAST_ROW_BYTES);
	return group->traversal.step >=
	       (field && g_str_has_suffix(field, "]") ? 2 * group->line_bytes : LEAST_ROW_BYTES);
}

/* Whether the program really waited for these lines, with no prefetcher or reuse to help it. */
static bool is_scattered(const struct inquiry *inquiry, const struct dram_group *group)
{
	/* Hardware reports DRAM only for such a load. */
	if (!inquiry->findings->is_estimate)
		return 2 * group->cost_by_kind[TRAVERSAL_UNKNOWN] < group->cost;
	if (group->scattered < LEAST_FINDING_SAMPLES || group->is_dense)
		return false;
	/*
	 * The columns to one side have just been read. A block's lines look the same to the probes,
	 * but are used many times for each miss, so that its loop spends its time elsewhere.
	 */
	if (goes_down_columns(group))
		return 2 * group->scattered > group->in_order &&
		       2 * group->cost > dram_group_loop_cost(inquiry, group);
	return group->scattered > 2 * group->in_order;
}

/* FINDING_KINDS for none. */
static enum finding_kind classify(const struct inquiry *inquiry, const struct dram_group *group)
{
	if (group->kind == TRAVERSAL_STEP && !goes_down_columns(group)) {
		bool is_costly = !inquiry->findings->is_estimate ||
				 group->cost >= LEAST_SHARE_IN_ORDER * inquiry->cost;

		return !group->is_dense && group->traversal.used_bytes && is_costly
			       ? FINDING_PARTLY_USED_LINES
			       : FINDING_KINDS;
	}
	if (!is_scattered(inquiry, group))
		return FINDING_KINDS;
	return goes_down_columns(group)		  ? FINDING_LARGE_STRIDE
	       : group->kind == TRAVERSAL_CHAIN	  ? FINDING_POINTER_CHAIN
	       : group->kind == TRAVERSAL_POINTER ? FINDING_SCATTERED_POINTERS
						  : FINDING_RANDOM_ACCESS;
}

static char *code_of(const struct dram_group *group)
{
	g_autofree char *code = code_text_of(group->example->stack);

	if (group->example_cost * HOT_CODE_ONE_IN < group->cost)
		return g_strdup("at many places in the code");
	return g_strdup_printf("most of all in %s", code);
}

static GString *begin_evidence(const struct inquiry *inquiry, const struct dram_group *group)
{
	g_autofree char *code = code_of(group);
	const struct data_object *object = group->example->object;
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s samples found it in DRAM, %s.", COUNT_TEXT(group->samples), code);
	g_string_append_printf(text, " They are spread over %s MiB",
			       COUNT_TEXT(group->bytes / MIB));
	if (object && object->name && object->name != subject_of(group))
		g_string_append_printf(text, " of %s", object->name);
	g_string_append_c(text, '.');
	if (inquiry->findings->is_estimate && is_scattered(inquiry, group))
		g_string_append_printf(text,
				       " In %.0f%% of them a line nearby was not cached either, "
				       "which rules out a scan.",
				       100.0 * group->scattered /
					       (group->scattered + group->in_order));
	return text;
}

static void describe_partly_used(const struct dram_group *group, struct finding *finding,
				 GString *evidence, GString *remedy)
{
	struct hot_fields hot = hot_fields_of(group);
	g_autofree char *names = hot.names;

	finding->title =
		g_strdup_printf("Only %u of each %u bytes fetched from %s are used",
				group->traversal.used_bytes, group->line_bytes, subject_of(group));
	g_string_append_printf(evidence, " The loop goes through it in order, in steps of %s bytes",
			       COUNT_TEXT(group->traversal.step));
	g_string_append_printf(evidence, "%s%s.", hot.count ? ", and waits for " : "", names);
	g_string_append(remedy, "Keep the fields that this loop uses in an array of their own, or "
				"move the others out of the struct.");
}

static void describe_stride(const struct dram_group *group, struct finding *finding,
			    GString *evidence, GString *remedy)
{
	finding->title = g_strdup_printf("%s is walked in long strides, as down a column",
					 subject_of(group));
	if (group->kind == TRAVERSAL_STEP)
		g_string_append_printf(evidence, " Each turn of the loop moves on by %s bytes.",
				       COUNT_TEXT(group->traversal.step));
	else
		g_string_append(evidence, " Each turn of the loop moves on by a variable's value.");
	g_string_append(remedy, "Swap the loops so that the inner one runs along a row, transpose "
				"the data, or work on blocks that fit in the cache.");
}

/* A struct that is reached at random costs a miss for each of its lines that is used. */
static void add_packing(const struct dram_group *group, GString *evidence, GString *remedy)
{
	struct hot_fields hot = hot_fields_of(group);
	g_autofree char *names = hot.names;

	if (hot.lines < 2 || hot.bytes > group->line_bytes)
		return;
	g_string_append_printf(evidence, " Its hot fields (%s) lie in %u lines of its %s bytes.",
			       names, hot.lines, COUNT_TEXT(group->layout->size));
	g_string_append(remedy, " Putting the hot fields side by side saves a part of the misses.");
}

static void describe_scattered(const struct dram_group *group, struct finding *finding,
			       GString *evidence, GString *remedy)
{
	static const struct {
		const char *title, *evidence, *remedy;
	} words[FINDING_KINDS] = {
		[FINDING_POINTER_CHAIN] = { "is reached by a chain of links through scattered "
					    "memory",
					    " Each address comes from the load before it, so the "
					    "misses cannot overlap.",
					    "Keep the elements in an array, or in a table or tree "
					    "with many to a node. Or allocate them in the order in "
					    "which they are visited." },
		[FINDING_SCATTERED_POINTERS] = { "is reached through pointers into scattered "
						 "memory",
						 " Each element has a pointer of its own, which "
						 "the code loads first.",
						 "Store the elements by value in one array, or "
						 "allocate them in the order of their use." },
		[FINDING_RANDOM_ACCESS] = { "does not stay in the cache, and is used at random, "
					    "not in order",
					    "",
					    "Sort or partition the work by its place in the data, "
					    "make the data smaller, or prefetch some turns "
					    "ahead." },
	};

	finding->title = g_strdup_printf("%s %s", subject_of(group), words[finding->kind].title);
	g_string_append(evidence, words[finding->kind].evidence);
	if (group->kind == TRAVERSAL_INDEX)
		g_string_append(evidence, " Its index is loaded or computed anew each time.");
	g_string_append(remedy, words[finding->kind].remedy);
	add_packing(group, evidence, remedy);
}

static void add_finding(struct inquiry *inquiry, const struct dram_group *group,
			enum finding_kind kind)
{
	struct finding finding = { kind, .samples = group->samples };
	GString *evidence = begin_evidence(inquiry, group), *remedy = g_string_new(NULL);

	if (kind == FINDING_PARTLY_USED_LINES)
		describe_partly_used(group, &finding, evidence, remedy);
	else if (kind == FINDING_LARGE_STRIDE)
		describe_stride(group, &finding, evidence, remedy);
	else
		describe_scattered(group, &finding, evidence, remedy);
	finding.evidence = g_string_free(evidence, false);
	finding.remedy = g_string_free(remedy, false);
	inquiry_add(inquiry, finding, group->cost);
}

/* The data that huge pages would help. One remedy serves all of it, so it makes one finding. */
struct page_walks {
	const struct dram_group *largest;
	bool has_others;
	struct translation translation;
	double cost;
};

static void add_page_walks(const struct inquiry *inquiry, const struct dram_group *group,
			   struct page_walks *walks)
{
	const struct translation *translation = &group->translation;

	if (translation_verdict(translation) != TRANSLATION_HUGE_PAGES_HELP ||
	    data_kind_of(group) == DATA_FILE ||
	    (inquiry->findings->is_estimate && !is_scattered(inquiry, group)))
		return;
	walks->largest = walks->largest ?: group;
	walks->has_others |= group->subject != walks->largest->subject;
	walks->translation.samples += translation->samples;
	walks->translation.waiting += translation->waiting;
	walks->translation.small_pages += translation->small_pages;
	walks->cost += translation_share(translation) * group->cost;
}

static void judge_page_walks(struct inquiry *inquiry, const struct page_walks *walks)
{
	const struct translation *translation = &walks->translation;

	if (!inquiry_matters(inquiry, walks->cost, translation->waiting, LEAST_SHARE))
		return;

	struct finding finding = {
		FINDING_SMALL_PAGES,
		.samples = translation->waiting,
		.title = g_strdup_printf("Accesses to %s%s wait for address translation",
					 subject_of(walks->largest),
					 walks->has_others ? " and other data" : ""),
		.evidence = g_strdup_printf(
			"Of their %s samples in DRAM, %.0f%% %s. %s",
			COUNT_TEXT(translation->samples), 100 * translation_share(translation),
			inquiry->findings->is_estimate ? "went to page walks" : "missed the TLB",
			translation->small_pages ? "The data lies in small pages."
						 : "The size of the pages is not known."),
		.remedy = g_strdup("Use huge pages: madvise(MADV_HUGEPAGE), or for malloc's "
				   "memory GLIBC_TUNABLES=glibc.malloc.hugetlb=1."),
	};

	inquiry_add(inquiry, finding, walks->cost);
}

static const char *order_of(const struct inquiry *inquiry, const struct dram_group *group)
{
	if (!group->bytes)
		return " Its addresses were not kept, and findings need them.";
	if (inquiry->findings->is_estimate &&
	    group->scattered + group->in_order < LEAST_FINDING_SAMPLES)
		return " Too few probes tell in what order it is used.";
	if (inquiry->findings->is_estimate ? group->in_order > 2 * group->scattered
					   : group->is_dense)
		return " It is used in order, which suits the caches; only less data or more reuse "
		       "would gain.";
	if (group->is_dense)
		return " It is used in short runs. If those are blocks that are used again and "
		       "again, the timer overstates the wait.";
	return "";
}

static char *describe_largest(const struct inquiry *inquiry, const struct dram_group *group)
{
	g_autofree char *code = code_of(group);

	return g_strdup_printf("The largest part, %.0f%%, is %s, %s.%s",
			       100 * group->cost / inquiry->cost, subject_of(group), code,
			       order_of(inquiry, group));
}

char *dram_search(struct inquiry *inquiry)
{
	g_autoptr(GPtrArray) groups = dram_groups_find(inquiry);
	struct page_walks walks = {};

	for (guint i = 0; i < groups->len; i++) {
		const struct dram_group *group = groups->pdata[i];

		/* No remedy here is open to a program for the kernel's data. */
		if (group->bytes < LEAST_BYTES || data_kind_of(group) == DATA_KERNEL)
			continue;
		add_page_walks(inquiry, group, &walks);
		if (!inquiry_matters(inquiry, group->cost, group->samples, LEAST_SHARE))
			continue;

		enum finding_kind kind = classify(inquiry, group);

		if (kind != FINDING_KINDS)
			add_finding(inquiry, group, kind);
	}
	judge_page_walks(inquiry, &walks);
	return groups->len ? describe_largest(inquiry, groups->pdata[0]) : NULL;
}
