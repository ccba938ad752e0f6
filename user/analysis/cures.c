#include "analysis/cures.h"

#include "analysis/frame.h"
#include "analysis/rows.h"
#include "analysis/wait_site.h"
#include "base/notice.h"
#include "sys/packages.h"

#define POOR_SHARE 5

struct gaps {
	bool is_live;
	bool has_stacks; /* a table of memory may have only the leaves */
	uint64_t samples;
	uint64_t rootless;
	uint64_t unnamed[MODULE_STATE + 1]; /* by the kind of the leaf's module */
	GTree *unnamed_files;		    /* a tally by path */
	uint64_t accesses;
	uint64_t no_level[SOURCE_COUNT];
};

/* A reason of the accounting in words, with its cure. A NULL text leaves that to the caller. */
struct cure {
	const char *reason;
	const char *text;
};

#define FIND_THE_FILE "put it, at its path, under a folder and give 'hotmap report' --symfs FOLDER"
#define NAME_LATER                                                                                 \
	"save the run with -o NAME.pb.gz, and give 'hotmap report' a copy with --debug-file"

/* These follow the file's name. */
static const struct cure file_cures[] = {
	{ "file-not-found", "is not on this machine; " FIND_THE_FILE },
	{ "build-id-differs", "is another build than the recorded one; " FIND_THE_FILE },
	{ "no-build-id", "was recorded without a build ID; " FIND_THE_FILE },
	{ "file-gone", "was deleted before it could be opened; keep it until the run ends" },
	{ "file-changed", "was overwritten while it ran; replace programs by renaming" },
	{ "on-fuse",
	  "is on a FUSE file system, which is never read; run a copy from a local disk" },
	{ "file-unreadable", "could not be opened; run as root" },
	{ "descriptor-limit", "could not be opened; raise 'ulimit -Hn'" },
	{ "not-a-regular-file", "is a device or the like; run the code from a regular file" },
	{ "bad-elf", "is malformed, packed or 32-bit ARM code; run an unpacked 64-bit build" },
	{ "not-elf", "is no ELF file; have its loader write a perf map" },
	{ "no-symbol", NULL },
	{},
};

static const struct cure jit_cures[] = {
	{ "not-in-perf-map", "its perf map does not list it; have the runtime write the map later "
			     "(Java: jcmd PID Compiler.perfmap)" },
	{ "perf-map-refused", "its /tmp/perf-PID.map is too large, or belongs to another user; "
			      "remove that, and restart the runtime" },
	{ "not-in-jitdump", "its jitdump file does not list it yet; end the program before the "
			    "profile, or start Node with --perf-basic-prof" },
	{ "jitdump-refused", "its jitdump file is damaged or too large; restart the runtime" },
	{ "no-perf-map", NULL },
	{},
};

#define NO_PERF_MAP                                                                                \
	"its runtime wrote no perf map; start Node with --perf-basic-prof or Python with "         \
	"-X perf, or run 'jcmd PID Compiler.perfmap' for Java"
#define NO_STACKS                                                                                  \
	"Java's and Node's functions are found through stacks, which a table of memory does not "  \
	"take; give -g, or have another runtime write a perf map"

static const struct cure root_cures[] = {
	{ "too-deep", "they are deeper than can be followed; their inner frames are right, so read "
		      "them from the leaf with 'hotmap report -f tree --callers'" },
	{ "kernel-too-deep", "the kernel's part reached its limit; raise the sysctl "
			     "kernel.perf_event_max_stack, or give -U" },
	{ "no-unwind-data", "some code has no unwind data; build it with "
			    "-fasynchronous-unwind-tables, or install its debug package" },
	{ "unsupported-rule", "some code has unwind rules that cannot be followed; build it with "
			      "-fno-omit-frame-pointer" },
	{ "stack-unreadable", "their stack could not be read; sample for longer and keep it out of "
			      "swap, or for perf raise SIZE in --call-graph dwarf,SIZE" },
	{ "bad-return-address", "the unwind data is wrong, or a coroutine's stack has no end mark; "
				"check the .cfi directives of assembly code" },
	{ "bad-frame-pointer", "JIT code keeps no frame pointer; start Java with "
			       "-XX:+PreserveFramePointer" },
	{ "table-not-ready", "unwind tables were still being built; sample for longer, lower -F or "
			     "raise --memory" },
	{ "file-unreadable", "a binary could not be read; run as root, or for a perf.data give "
			     "--symfs" },
	{ "no-memory", "the tables were full; raise --memory" },
	{ "frame-pointers-only", "only frame pointers could be followed; build with "
				 "-fno-omit-frame-pointer, and see 'hotmap doctor'" },
	{ "32-bit-code",
	  "only on x86 can a 32-bit program's callers be found; build it for 64 bits" },
	{ "deferred-chain-missing",
	  "perf ended or lost records before their user part came; record with a larger -m, or "
	  "without the 'defer' of --call-graph" },
	{ "unknown-context-marker",
	  "their call chains have a part that this release cannot read; upgrade hotmap" },
	{ "lbr-calls-missing", "the CPU keeps only its last 32 calls, and none from before the "
			       "recording; use perf record --call-graph dwarf" },
	{ "callers-not-traced", "their callers were called before the trace began, or in a stretch "
				"that it lacks; have perf start the program" },
	{ "skid", "the interrupt came after a call or a return; for whole stacks, sample an event "
		  "without :p" },
	{},
};

static const struct cure estimate_cures[] = {
	{ "estimate-not-decoded", "more new code ran than could be decoded in time, or the tables "
				  "were full; lower -F, name fewer processes, or raise --memory" },
	{ "estimate-32-bit-code",
	  "the timer cannot decode 32-bit code; build the program for 64 bits, or use --source "
	  "pebs or ibs where 'hotmap doctor' finds one" },
	{ "estimate-jit-code",
	  "the release that took the profile could not decode JIT code; sample again" },
	{ "estimate-kernel-code",
	  "the kernel's code could not be read or decoded; give -U to sample "
	  "user code alone" },
	{ "estimate-no-address", "the address could not be recovered from the registers; use "
				 "--source pebs or ibs where 'hotmap doctor' finds one" },
	{ "estimate-device-memory", "device memory is never probed; use --source pebs or ibs" },
	{ "estimate-not-probed",
	  "their data was not probed; unless this machine's clock is the "
	  "cause, sample a process that runs for some seconds, with a longer -d or -i" },
	{},
};

struct gaps *gaps_create(bool is_live)
{
	struct gaps *gaps = g_new0(struct gaps, 1);

	gaps->is_live = is_live;
	gaps->unnamed_files = tally_create();
	return gaps;
}

void gaps_destroy(struct gaps *gaps)
{
	if (gaps)
		g_tree_unref(gaps->unnamed_files);
	g_free(gaps);
}

static void add_unnamed(struct gaps *gaps, const struct module *module, uint64_t samples)
{
	enum module_kind kind = module ? module->kind : MODULE_UNKNOWN;

	gaps->unnamed[kind] += samples;
	if (kind == MODULE_FILE)
		tally_add(gaps->unnamed_files, module->path ?: "[unknown]", samples);
}

void gaps_add(struct gaps *gaps, const struct profile *profile)
{
	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample_key *key = &profile_sample(profile, i)->key;
		uint64_t samples = profile_sample(profile, i)->values.samples;
		enum source source = event_or_default(profile, key->event)->source;
		const struct stack *stack = sample_charged_stack(key);

		gaps->samples += samples;
		gaps->has_stacks |=
			profile->kind != PROFILE_MEMORY || (key->stack && key->stack->caller);
		gaps->rootless += key->truncated ? samples : 0;
		if (stack && !stack->location->line_count)
			add_unnamed(gaps, stack->location->module, samples);
		/* Page faults have no level by nature, and --level chooses its own mix. */
		if (profile->kind != PROFILE_MEMORY || key->op == OP_NONE ||
		    source == SOURCE_FAULTS || profile->only_levels)
			continue;
		gaps->accesses += samples;
		gaps->no_level[source] += key->level == LEVEL_UNKNOWN ? samples : 0;
	}
}

/* The text of the cure whose reason has the largest count; NULL if there is none. */
static const char *main_cure(const struct cure *cures, GTree *tally)
{
	const char *text = NULL;
	uint64_t most = 0;

	for (; cures->reason; cures++) {
		if (tally_get(tally, cures->reason) > most) {
			most = tally_get(tally, cures->reason);
			text = cures->text;
		}
	}
	return text;
}

/* Adds up the counts, and returns the index of the largest. */
static size_t find_largest(const uint64_t *counts, size_t length, uint64_t *sum)
{
	size_t largest = 0;

	*sum = 0;
	for (size_t i = 0; i < length; i++) {
		*sum += counts[i];
		largest = counts[i] > counts[largest] ? i : largest;
	}
	return largest;
}

static bool is_poor(uint64_t part, uint64_t whole)
{
	return (double)part * POOR_SHARE > (double)whole;
}

static char *file_cure(const struct gaps *gaps, const struct accounting *accounting)
{
	GTreeNode *most = g_tree_node_first(gaps->unnamed_files);
	const char *failure = main_cure(file_cures, accounting->unnamed);

	tally_for_each(node, gaps->unnamed_files)
		most = tally_count(node) > tally_count(most) ? node : most;

	const char *path = tally_reason(most);

	if (failure)
		return g_strdup_printf("%s %s", path, failure);
	if (!gaps->is_live)
		return g_strdup_printf("%s had no symbols; install its debug package and sample "
				       "again, give 'hotmap report' its debug file or unstripped "
				       "build with --debug-file, or set DEBUGINFOD_URLS",
				       path);

	g_autofree char *package = debug_package_of(path);

	if (package)
		return g_strdup_printf("%s is stripped; install %s, or set DEBUGINFOD_URLS to your "
				       "distribution's server",
				       path, package);
	return g_strdup_printf("%s is stripped; build it with -g and do not strip it, install its "
			       "debug package, or " NAME_LATER,
			       path);
}

static const char *jit_cure(const struct gaps *gaps, const struct accounting *accounting)
{
	return main_cure(jit_cures, accounting->unnamed)
		       ?: (gaps->is_live && !gaps->has_stacks ? NO_STACKS : NO_PERF_MAP);
}

static void add_cure_of_names(const struct gaps *gaps, const struct accounting *accounting,
			      GPtrArray *cures)
{
	uint64_t unnamed;
	enum module_kind kind = find_largest(gaps->unnamed, G_N_ELEMENTS(gaps->unnamed), &unnamed);
	g_autofree char *cure = NULL;

	/* A live run has said already that the kernel's symbols are hidden. */
	if (!is_poor(unnamed, gaps->samples) ||
	    (kind == MODULE_KERNEL && gaps->is_live &&
	     tally_get(accounting->unnamed, "kernel-symbols-hidden")))
		return;
	if (kind == MODULE_FILE)
		cure = file_cure(gaps, accounting);
	else if (kind == MODULE_JIT)
		cure = g_strconcat("they are in JIT code, and ", jit_cure(gaps, accounting), NULL);
	else if (kind == MODULE_KERNEL)
		cure = g_strdup(
			"the kernel's symbols were not to be had; take and read profiles as "
			"root on one machine, with the sysctl kernel.kptr_restrict at 0 or 1");
	else
		cure = g_strdup("no file is known at their addresses; sample again with 'hotmap "
				"record -o NAME.pb.gz', which keeps the files");
	g_ptr_array_add(cures, g_strdup_printf("%.0f%% of the samples have no function name: %s",
					       100.0 * unnamed / gaps->samples, cure));
}

static void add_cure_of_levels(const struct gaps *gaps, const struct accounting *accounting,
			       GPtrArray *cures)
{
	uint64_t unknown;
	enum source source = find_largest(gaps->no_level, SOURCE_COUNT, &unknown);
	const char *cure = "the event does not report one; 'hotmap mem --op load' samples one that "
			   "does, and 'hotmap doctor' says what this machine has";

	if (source_is_estimate(source))
		cure = main_cure(estimate_cures, accounting->degraded)
			       ?: "the timer's probes could not tell; sample for longer, and see "
				  "'hotmap doctor'";
	/* A compute loop may have a single sample at an access. */
	if (is_poor(unknown, gaps->accesses) && unknown * 100 >= gaps->samples)
		g_ptr_array_add(cures, g_strdup_printf("%.0f%% of the accesses have no level: %s",
						       100.0 * unknown / gaps->accesses, cure));
}

GPtrArray *gaps_cures(const struct gaps *gaps, const struct accounting *accounting)
{
	GPtrArray *cures = g_ptr_array_new_with_free_func(g_free);

	add_cure_of_names(gaps, accounting, cures);
	if (is_poor(gaps->rootless, gaps->samples))
		g_ptr_array_add(cures,
				g_strdup_printf("%.0f%% of the stacks lack their root: %s",
						100.0 * gaps->rootless / gaps->samples,
						main_cure(root_cures, accounting->incomplete)
							?: "they were cut when they were taken; "
							   "sample again with 'hotmap "
							   "record', which says why"));
	add_cure_of_levels(gaps, accounting, cures);
	return cures;
}

void gaps_tell_cures(const struct gaps *gaps, const struct accounting *accounting)
{
	g_autoptr(GPtrArray) cures = gaps_cures(gaps, accounting);

	for (guint i = 0; i < cures->len; i++)
		notice("%s", (const char *)cures->pdata[i]);
}
