// SPDX-License-Identifier: MIT OR GPL-2.0
/* Opening, scheduling and counting events. Each refusal is one that a real driver makes. */
#include "standin.h"

#define NONE (~0ULL)
#define CACHE(cache, op, result)                                                                   \
	(PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##op << 8 |                          \
	 PERF_COUNT_HW_CACHE_RESULT_##result << 16)

#define IBS_MIN_PERIOD 144
#define AMD_RETIRED_OPS_CODE 0xc1

/* Marks a generic event that its own PMU turned down, as perf then offers it to all others. */
#define TURNED_DOWN 1

static const struct counter {
	struct event_kind kind;
	u32 type;
	u64 config;
	u64 codes[IBS]; /* by family */
} generic_counters[] = {
	{ { "cycles", 1000 },
	  PERF_TYPE_HARDWARE,
	  PERF_COUNT_HW_CPU_CYCLES,
	  { 0x3c, 0x76, 0x1e, 0x11 } },
	{ { "instructions", 2000 },
	  PERF_TYPE_HARDWARE,
	  PERF_COUNT_HW_INSTRUCTIONS,
	  { 0xc0, 0xc0, 0x02, 0x08 } },
	{ { "cache-references", 20 },
	  PERF_TYPE_HARDWARE,
	  PERF_COUNT_HW_CACHE_REFERENCES,
	  { 0x4f2e, 0xff60, NONE, NONE } },
	{ { "cache-misses", 5 },
	  PERF_TYPE_HARDWARE,
	  PERF_COUNT_HW_CACHE_MISSES,
	  { 0x412e, 0x0964, NONE, NONE } },
	{ { "branches", 400 },
	  PERF_TYPE_HARDWARE,
	  PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
	  { 0xc4, 0xc2, 0x10068, 0x21 } },
	{ { "branch-misses", 8 },
	  PERF_TYPE_HARDWARE,
	  PERF_COUNT_HW_BRANCH_MISSES,
	  { 0xc5, 0xc3, 0x400f6, 0x22 } },
	{ { "L1-dcache-loads", 600 },
	  PERF_TYPE_HW_CACHE,
	  CACHE(L1D, READ, ACCESS),
	  { 0x81d0, 0x0040, 0x100ee, 0x04 } },
	{ { "L1-dcache-load-misses", 60 },
	  PERF_TYPE_HW_CACHE,
	  CACHE(L1D, READ, MISS),
	  { 0x0151, 0xc860, 0x3e054, 0x03 } },
	{ { "L1-dcache-stores", 300 },
	  PERF_TYPE_HW_CACHE,
	  CACHE(L1D, WRITE, ACCESS),
	  { 0x82d0, NONE, NONE, NONE } },
	{ { "LLC-loads", 16 },
	  PERF_TYPE_HW_CACHE,
	  CACHE(LL, READ, ACCESS),
	  { 0x01b7, NONE, 0x4c042, 0x36 } },
	{ { "LLC-load-misses", 4 },
	  PERF_TYPE_HW_CACHE,
	  CACHE(LL, READ, MISS),
	  { 0x01bb, NONE, 0x300fe, 0x37 } },
	{ { "dTLB-loads", 600 },
	  PERF_TYPE_HW_CACHE,
	  CACHE(DTLB, READ, ACCESS),
	  { 0x81d0, 0xff45, NONE, 0x25 } },
	{ { "dTLB-load-misses", 3 },
	  PERF_TYPE_HW_CACHE,
	  CACHE(DTLB, READ, MISS),
	  { 0x0e08, 0xf045, 0x300fc, 0x05 } },
	{ { "l2d_cache", 50 }, PERF_TYPE_MAX, 0, { NONE, NONE, NONE, 0x16 } },
	{ { "l2d_cache_refill", 10 }, PERF_TYPE_MAX, 0, { NONE, NONE, NONE, 0x17 } },
};

static const struct event_kind *const cycles = &generic_counters[0].kind;
static const struct event_kind other_raw = { "raw", 1 };
static const struct event_kind taken_branches = { "branch-brs", 300 };
static const struct event_kind loads_aux = { "mem-loads-aux", 0 };
static const struct event_kind loads = { "mem-loads", 0, LOAD_ROWS };
static const struct event_kind stores = { "mem-stores", 0, STORE_ROWS };
static const struct event_kind loads_past_l3 = { "loads-past-l3", 0, DRAM_LOAD_ROWS };
static const struct event_kind ibs_memory = { "ibs-memory", 0, ALL_ROWS };
static const struct event_kind ibs_cycles = { "ibs-cycles", 1000 };
static const struct event_kind ibs_ops = { "ibs-ops", 2000 };

DEFINE_PER_CPU(struct cpu_events, cpu_events);
static atomic_t event_count;

bool events_exist(void)
{
	return atomic_read(&event_count);
}

static void event_destroy(struct perf_event *event)
{
	atomic_dec(&event_count);
}

static bool is_generic(const struct perf_event *event)
{
	return event->attr.type == PERF_TYPE_HARDWARE || event->attr.type == PERF_TYPE_HW_CACHE;
}

static const struct event_kind *find_generic(const struct perf_event_attr *attr, enum family family)
{
	const struct counter *counter;

	for (counter = generic_counters; counter < generic_counters + ARRAY_SIZE(generic_counters);
	     counter++)
		if (counter->type == attr->type && counter->config == attr->config &&
		    counter->codes[family] != NONE)
			return &counter->kind;
	return NULL;
}

/* Hardware takes any raw code, whether or not it means something. */
static const struct event_kind *find_raw(u64 config, const struct model *model)
{
	u64 code = model->family == POWER ? config : config & 0xffff;
	int i;

	if (model->family == POWER && power_find_reloads(code))
		return power_find_reloads(code);
	if (code && code == model->loads_code)
		return &loads;
	if (code && code == model->stores_code)
		return &stores;
	if (code == LOADS_PAST_L3_CODE && model->family == INTEL)
		return &loads_past_l3;
	if (code == AMD_TAKEN_BRANCHES_CODE && model->has_brs)
		return &taken_branches;
	if (code == LOADS_AUX_CODE)
		return &loads_aux;
	for (i = 0; i < ARRAY_SIZE(generic_counters); i++)
		if (generic_counters[i].codes[model->family] == code)
			return &generic_counters[i].kind;
	return &other_raw;
}

/* Counts the group's events on this PMU, the new one among them; only those of a kind, if given. */
static int count_in_group(struct perf_event *event, const struct event_kind *kind)
{
	struct perf_event *leader = event->group_leader;
	struct perf_event *member;
	int count = !kind;

	if (leader == event)
		return count;
	count += leader->pmu == event->pmu && (!kind || kind_of(leader) == kind);
	list_for_each_entry(member, &leader->sibling_list, sibling_list) count +=
		member->pmu == event->pmu && (!kind || kind_of(member) == kind);
	return count;
}

static bool conflicts_with_group(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader;
	struct perf_event *member;

	if (leader == event)
		return false;
	list_for_each_entry(member, &leader->sibling_list,
			    sibling_list) if (member->pmu == event->pmu &&
					      power_events_conflict(member, event)) return true;
	return leader->pmu == event->pmu && power_events_conflict(leader, event);
}

/* ENOENT with a new type in the attributes makes perf try again on that PMU. */
static int forward_to_ibs(struct perf_event *event)
{
	struct perf_event_attr *attr = &event->attr;
	bool counts_ops = attr->type == PERF_TYPE_RAW && attr->config == AMD_RETIRED_OPS_CODE;

	if (!pmu_of(event)->ibs_type || attr->precise_ip > 2 ||
	    (kind_of(event) != cycles && !counts_ops))
		return -EOPNOTSUPP;
	attr->type = pmu_of(event)->ibs_type;
	attr->config = counts_ops ? IBS_COUNT_OPS : 0;
	return -ENOENT;
}

static int check_pebs(struct perf_event *event, const struct model *model)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->precise_ip > model->max_precise)
		return -EOPNOTSUPP;
	if (attr->precise_ip && !is_sampling_event(event))
		return -EINVAL;
	if (kind_of(event) != &loads || !model->needs_aux)
		return 0;
	if ((attr->sample_type & PERF_SAMPLE_DATA_SRC) && !count_in_group(event, &loads_aux))
		return -ENODATA;
	/* Level 3 needs the one counter that cannot sample loads. */
	return attr->precise_ip == 3 ? -EINVAL : 0;
}

static int init_core_event(struct perf_event *event)
{
	const struct standin_pmu *pmu = pmu_of(event);
	const struct model *model = pmu->model;

	if (event->cpu >= 0 && !cpumask_test_cpu(event->cpu, &pmu->cpus))
		return -ENOENT;
	event->pmu_private = (void *)(is_generic(event) ? find_generic(&event->attr, model->family)
							: find_raw(event->attr.config, model));
	if (!kind_of(event))
		return -ENOENT;
	if (model->family == AMD)
		return event->attr.precise_ip ? forward_to_ibs(event) : 0;
	/* The drivers of POWER and arm64 do not look at the precise level. */
	return model->family == INTEL ? check_pebs(event, model) : 0;
}

/* perf itself refuses the exclude bits, and on 6.1 tasks and cgroups, by the PMU's capabilities. */
static int init_ibs_event(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	struct hw_perf_event *hw = &event->hw;

	if (attr->sample_type & PERF_SAMPLE_DATA_SRC)
		event->pmu_private = (void *)&ibs_memory;
	else
		event->pmu_private =
			(void *)(attr->config & IBS_COUNT_OPS ? &ibs_ops : &ibs_cycles);

	if ((attr->config & ~IBS_COUNT_OPS) ||
	    (!attr->freq && attr->sample_period < IBS_MIN_PERIOD))
		return -EINVAL;
	hw->sample_period = max_t(u64, round_down(hw->sample_period, 16), 16);
	hw->last_period = hw->sample_period;
	local64_set(&hw->period_left, hw->sample_period);
	return 0;
}

static int event_init(struct perf_event *event)
{
	const struct standin_pmu *pmu = pmu_of(event);
	bool is_ibs = pmu->model->family == IBS;
	struct perf_event_attr asked = event->attr;
	int error;

	if (asked.type != pmu->pmu.type && (is_ibs || !is_generic(event)))
		return -ENOENT;
	if (is_generic(event) && event->hw.flags == TURNED_DOWN)
		return -ENOENT;

	error = is_ibs ? init_ibs_event(event) : init_core_event(event);
	if (!error && has_branch_stack(event))
		error = branches_check(event);
	if (!error && (count_in_group(event, NULL) > pmu->counters || conflicts_with_group(event)))
		error = -EINVAL;
	if (error) {
		event->hw.flags = TURNED_DOWN;
	} else {
		atomic_inc(&event_count);
		event->destroy = event_destroy;
	}
	if (!event->parent && event->attr.type == asked.type)
		ledger_note_open(event, error);
	return error;
}

/* What the counter would read had it run since boot. User code has three quarters of any event. */
static u64 count_since_boot(const struct perf_event *event)
{
	u64 quarters = 3 * !event->attr.exclude_user + !event->attr.exclude_kernel;

	return ktime_get_mono_fast_ns() * quarters * kind_of(event)->per_microsecond / 4000;
}

void event_update(struct perf_event *event)
{
	u64 now, increase;

	if (event->hw.state & PERF_HES_STOPPED)
		return;
	now = count_since_boot(event);
	increase = now - local64_xchg(&event->hw.prev_count, now);
	local64_add(increase, &event->count);
	local64_sub(increase, &event->hw.period_left);
}

static void event_start(struct perf_event *event, int flags)
{
	local64_set(&event->hw.prev_count, count_since_boot(event));
	event->hw.state = 0;
	perf_event_update_userpage(event);
}

static void event_stop(struct perf_event *event, int flags)
{
	event_update(event);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

/* A refusal here makes perf multiplex. */
static int event_add(struct perf_event *event, int flags)
{
	struct cpu_events *cpu = this_cpu_ptr(&cpu_events);
	int in_use = 0, free_slot = 0, slot;

	for (slot = ARRAY_SIZE(cpu->slots) - 1; slot >= 0; slot--) {
		if (!cpu->slots[slot])
			free_slot = slot;
		else if (power_events_conflict(cpu->slots[slot], event))
			return -EAGAIN;
		else if (cpu->slots[slot]->pmu == event->pmu)
			in_use++;
	}
	if (in_use == pmu_of(event)->counters)
		return -EAGAIN;

	cpu->slots[free_slot] = event;
	event->hw.idx = free_slot;
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	if (flags & PERF_EF_START)
		event_start(event, 0);
	return 0;
}

static void event_del(struct perf_event *event, int flags)
{
	event_stop(event, PERF_EF_UPDATE);
	this_cpu_ptr(&cpu_events)->slots[event->hw.idx] = NULL;
}

/* On a hybrid machine, a task's event waits while the task is on the other kind of core. */
#if SHARED_HARDWARE_CONTEXT
static int runs_on_this_cpu(struct perf_event *event)
{
	return cpumask_test_cpu(smp_processor_id(), &pmu_of(event)->cpus);
}
#else
static bool lacks_cpu(struct pmu *pmu, int cpu)
{
	return !cpumask_test_cpu(cpu, &container_of(pmu, struct standin_pmu, pmu)->cpus);
}
#endif

void events_set_callbacks(struct pmu *pmu)
{
	pmu->event_init = event_init;
	pmu->add = event_add;
	pmu->del = event_del;
	pmu->start = event_start;
	pmu->stop = event_stop;
	pmu->read = event_update;
#if SHARED_HARDWARE_CONTEXT
	pmu->filter_match = runs_on_this_cpu;
#else
	pmu->filter = lacks_cpu;
#endif
}
