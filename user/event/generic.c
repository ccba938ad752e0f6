#include "event/generic.h"

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

/* In each list of names, "|" parts the spellings, and the usual one is first. */
static const struct {
	const char *names;
	uint32_t type;
	uint64_t config;
	const char *description;
} plain_events[] = {
	{ "cycles|cpu-cycles", HARDWARE(CPU_CYCLES), "Core cycles while not halted" },
	{ "instructions", HARDWARE(INSTRUCTIONS), "Retired instructions" },
	{ "cache-references", HARDWARE(CACHE_REFERENCES),
	  "Requests to the last-level cache on Intel, and to L2 on AMD" },
	{ "cache-misses", HARDWARE(CACHE_MISSES),
	  "Misses of the last-level cache on Intel, and of L2 on AMD" },
	{ "branches|branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Retired branches" },
	{ "branch-misses", HARDWARE(BRANCH_MISSES), "Retired branches that were mispredicted" },
	{ "bus-cycles", HARDWARE(BUS_CYCLES), "Cycles of the bus clock while not halted" },
	{ "stalled-cycles-frontend|idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "Cycles in which nothing was issued" },
	{ "stalled-cycles-backend|idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "Cycles in which nothing was executed" },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES), "Cycles at the nominal rate while not halted" },
	{ "cpu-clock", SOFTWARE(CPU_CLOCK), "Time, by a timer on each CPU" },
	{ "task-clock", SOFTWARE(TASK_CLOCK), "Time that tasks ran" },
	{ "page-faults|faults", SOFTWARE(PAGE_FAULTS), "Page faults, also at bad addresses" },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN), "Page faults that were served without I/O" },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for I/O" },
	{ "context-switches|cs", SOFTWARE(CONTEXT_SWITCHES), "Times that a task left a CPU" },
	{ "cpu-migrations|migrations", SOFTWARE(CPU_MIGRATIONS), "Moves of a task to another CPU" },
	{ "cgroup-switches", SOFTWARE(CGROUP_SWITCHES), "Switches to a task of another cgroup" },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses fixed up; 0 on x86" },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS), "Instructions emulated; 0 on x86" },
};

#define READ (1 << PERF_COUNT_HW_CACHE_OP_READ)
#define WRITE (1 << PERF_COUNT_HW_CACHE_OP_WRITE)
#define PREFETCH (1 << PERF_COUNT_HW_CACHE_OP_PREFETCH)

/* These three are in the order of the kernel's numbers. */
static const struct {
	const char *names;
	unsigned int ops;
	const char *description;
} caches[] = {
	{ "L1-dcache|l1-d|l1d|L1-data", READ | WRITE | PREFETCH, "the L1 data cache" },
	{ "L1-icache|l1-i|l1i|L1-instruction", READ | PREFETCH, "the L1 instruction cache" },
	{ "LLC", READ | WRITE | PREFETCH, "the last-level cache" },
	{ "dTLB|d-tlb|Data-TLB", READ | WRITE | PREFETCH, "the data TLB" },
	{ "iTLB|i-tlb|Instruction-TLB", READ, "the instruction TLB" },
	{ "branch|bpu|btb|bpc", READ, "the branch predictor" },
	{ "node", READ | WRITE | PREFETCH, "the local NUMA node" },
};

static const struct {
	const char *one;
	const char *many;
	const char *names;
} ops[] = {
	{ "load", "loads", "load|loads|read|reads" },
	{ "store", "stores", "store|stores|write|writes" },
	{ "prefetch", "prefetches", "prefetch|prefetches|speculative-read|speculative-load" },
};

static const char *const results[] = { "refs|references|reference|ops|access|accesses",
				       "misses|miss" };

/* If the text starts with one of the names as a whole word, steps past it and its hyphen. */
static bool take_word(const char **text, const char *names)
{
	for (size_t length; *names; names += length + (names[length] == '|')) {
		length = strcspn(names, "|");
		if (g_ascii_strncasecmp(*text, names, length) != 0)
			continue;

		const char *rest = *text + length;

		if (!*rest || (*rest == '-' && rest[1])) {
			*text = *rest ? rest + 1 : rest;
			return true;
		}
	}
	return false;
}

static bool find_cache_event(const char *name, struct perf_event_attr *attr)
{
	size_t cache = 0, op = 0, result = 0;

	while (cache < G_N_ELEMENTS(caches) && !take_word(&name, caches[cache].names))
		cache++;
	while (op < G_N_ELEMENTS(ops) && !take_word(&name, ops[op].names))
		op++;
	while (result < G_N_ELEMENTS(results) && !take_word(&name, results[result]))
		result++;
	/* A part that was left out is the first of its kind: loads, and accesses. */
	op %= G_N_ELEMENTS(ops);
	result %= G_N_ELEMENTS(results);
	if (*name || cache == G_N_ELEMENTS(caches) || !(caches[cache].ops >> op & 1))
		return false;
	attr->type = PERF_TYPE_HW_CACHE;
	attr->config = cache | op << 8 | result << 16;
	return true;
}

bool generic_find(const char *name, struct perf_event_attr *attr)
{
	for (size_t i = 0; i < G_N_ELEMENTS(plain_events); i++) {
		const char *rest = name;

		if (take_word(&rest, plain_events[i].names) && !*rest) {
			attr->type = plain_events[i].type;
			attr->config = plain_events[i].config;
			return true;
		}
	}
	return find_cache_event(name, attr);
}

static char *usual_name(const char *names)
{
	return g_strndup(names, strcspn(names, "|"));
}

static void visit_cache_op(size_t cache, size_t op, generic_visitor *visit, void *context)
{
	g_autofree char *name = usual_name(caches[cache].names);
	g_autofree char *accesses = g_strdup_printf("%s-%s", name, ops[op].many);
	g_autofree char *misses = g_strdup_printf("%s-%s-misses", name, ops[op].one);
	g_autofree char *reached =
		g_strdup_printf("The %s that reached %s", ops[op].many, caches[cache].description);
	g_autofree char *missed =
		g_strdup_printf("The %s that missed %s", ops[op].many, caches[cache].description);

	visit(accesses, reached, context);
	visit(misses, missed, context);
}

void generic_visit(generic_visitor *visit, void *context)
{
	for (size_t i = 0; i < G_N_ELEMENTS(plain_events); i++) {
		g_autofree char *name = usual_name(plain_events[i].names);

		visit(name, plain_events[i].description, context);
	}
	for (size_t cache = 0; cache < G_N_ELEMENTS(caches); cache++)
		for (size_t op = 0; op < G_N_ELEMENTS(ops); op++)
			if (caches[cache].ops >> op & 1)
				visit_cache_op(cache, op, visit, context);
}

char *generic_name(const struct perf_event_attr *attr)
{
	for (size_t i = 0; i < G_N_ELEMENTS(plain_events); i++)
		if (plain_events[i].type == attr->type && plain_events[i].config == attr->config)
			return g_strndup(plain_events[i].names,
					 strcspn(plain_events[i].names, "|"));
	return NULL;
}
