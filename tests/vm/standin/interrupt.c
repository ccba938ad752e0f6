// SPDX-License-Identifier: MIT OR GPL-2.0
/* A timer on each CPU plays the PMU's interrupt, and builds samples as the real drivers do. */
#include <asm/irq_regs.h>
#include <linux/cpuhotplug.h>
#include <linux/module.h>
#include <linux/random.h>

#ifdef CONFIG_PPC64
#include <asm/interrupt.h>
#endif

#include "standin.h"

static unsigned long perf_event_overflow_address;
module_param(perf_event_overflow_address, ulong, 0);
static unsigned long perf_callchain_address;
module_param(perf_callchain_address, ulong, 0);

static unsigned int tick_us = 1000;
module_param(tick_us, uint, 0644);
MODULE_PARM_DESC(tick_us, "mean time between interrupts");

static unsigned int burst = 8;
module_param(burst, uint, 0644);
MODULE_PARM_DESC(burst, "most samples of one event, and most fed rows, in one interrupt");

/* With only these fields and a fixed period, Intel's driver collects many records per interrupt. */
#define BATCHABLE_FIELDS                                                                           \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_CPU |  \
	 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_IDENTIFIER |                   \
	 PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_REGS_INTR |                 \
	 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CODE_PAGE_SIZE |                 \
	 PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_TIME)
#define RECORDS_PER_BATCH 64

/* Rows ignore the period, so perf's search for one that gives a frequency must be bounded. */
#define MAX_ROW_PERIOD (1ULL << 31)

/* Unwritten fields hold stack junk. This junk looks like a load that hit L1. */
#define JUNK_BYTE 0x5a
#define JUNK_DATA_SRC 0x10268100142ULL
#define JUNK_ADDRESS 0x5a5a5a5a5a40ULL

/* Interrupts are costly under emulation, so they are rare while nobody is watching. */
#define IDLE_TICK_NS (10 * NSEC_PER_MSEC)

struct core {
	struct hrtimer timer;
	unsigned long last_ip;
	pid_t last_thread;
};

static DEFINE_PER_CPU(struct core, cores);
static enum cpuhp_state hotplug_state;

/* The kernel's header calls this from an inline function, and the kernel does not export it. */
struct perf_callchain_entry *perf_callchain(struct perf_event *event, struct pt_regs *regs)
{
	return ((typeof(&perf_callchain))perf_callchain_address)(event, regs);
}

static bool is_ibs(const struct perf_event *event)
{
	return pmu_of(event)->model->family == IBS;
}

static bool is_power(const struct perf_event *event)
{
	return pmu_of(event)->model->family == POWER;
}

static bool is_precise(const struct perf_event *event)
{
	if (is_power(event))
		return kind_of(event)->rows == LOAD_ROWS || kind_of(event)->rows == STORE_ROWS;
	return (event->attr.precise_ip && pmu_of(event)->model->family != ARM) || is_ibs(event);
}

static bool is_excluded(const struct perf_event *event, unsigned long ip)
{
	return (long)ip < 0 ? event->attr.exclude_kernel : event->attr.exclude_user;
}

/* A BPF program sees only the last record of a batch. */
static bool is_hidden_in_batch(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (!event->prog || pmu_of(event)->model->family != INTEL || !attr->precise_ip ||
	    attr->freq || (attr->wakeup_events && !attr->watermark) ||
	    (attr->sample_type & ~BATCHABLE_FIELDS))
		return false;
	return ++event->hw.last_tag % RECORDS_PER_BATCH;
}

static void fill_with_junk(struct perf_sample_data *data)
{
	memset(data, JUNK_BYTE, sizeof(*data));
	data->data_src.val = JUNK_DATA_SRC;
	data->addr = JUNK_ADDRESS;
}

static u64 data_source_of(const struct perf_event *event, const struct standin_row *row)
{
	if (kind_of(event)->rows == DRAM_LOAD_ROWS)
		return PERF_MEM_NA;
	/* As before 6.1.191 and 6.12.112. */
	if (kind_of(event)->rows == STORE_ROWS &&
	    pmu_of(event)->model->stores_code == ATOM_STORES_CODE)
		return (row->data_src & ~PERF_MEM_OP_STORE) | PERF_MEM_OP_LOAD;
	return row->data_src;
}

/* PEBS writes each field that was asked for. IBS writes only what the hardware marked valid. */
static void fill_memory_fields(struct perf_sample_data *data, const struct perf_event *event,
			       const struct standin_row *row)
{
	u64 fields = event->attr.sample_type &
		     (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_TYPE);

	if (is_ibs(event)) {
		if (!(row->data_src & (PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE)))
			fields = 0;
		if (!row->address)
			fields &= ~PERF_SAMPLE_ADDR;
		if (!row->weight)
			fields &= ~PERF_SAMPLE_WEIGHT_TYPE;
	}

	if (fields & PERF_SAMPLE_ADDR && (row->address || !is_power(event)))
		data->addr = row->address;
	if (fields & PERF_SAMPLE_DATA_SRC)
		data->data_src.val = data_source_of(event, row);
	if (fields & PERF_SAMPLE_WEIGHT)
		data->weight.full = row->weight;
	if (fields & PERF_SAMPLE_WEIGHT_STRUCT)
		data->weight.var1_dw = row->weight;
	data->sample_flags |=
		fields & PERF_SAMPLE_WEIGHT_TYPE ? fields | PERF_SAMPLE_WEIGHT_TYPE : fields;
}

#if defined(CONFIG_PPC64)
/* The registers stay the interrupt's. They tell perf to take the IP and its mode from the PMU. */
static void make_precise(struct perf_sample_data *data, struct perf_event *event,
			 struct pt_regs *regs, unsigned long ip)
{
	mtspr(SPRN_SIAR, ip);
	set_trap(regs, INTERRUPT_PERFMON);
	regs->result = true;
	regs->dsisr = 0;
	regs->dar = (long)ip < 0 ? 0 : SIER_SIPR;
}
#elif defined(CONFIG_X86)
/* The callers come from the interrupt's registers, and only the IP from the record. */
static void make_precise(struct perf_sample_data *data, struct perf_event *event,
			 struct pt_regs *regs, unsigned long ip)
{
	if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN) {
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
		data->callchain = perf_callchain(event, regs);
		data->sample_flags |= PERF_SAMPLE_CALLCHAIN;
#else
		perf_sample_save_callchain(data, event, regs);
#endif
	}
	regs->ip = ip;
	regs->cs = (long)ip < 0 ? __KERNEL_CS : __USER_CS;
	if (event->attr.precise_ip > 1 || is_ibs(event))
		regs->flags |= PERF_EFLAGS_EXACT;
}
#else
#define make_precise(data, event, regs, ip) WARN_ONCE(true, "standin: no precise samples here")
#endif

static void emit(struct perf_event *event, struct pt_regs *interrupt, const struct standin_row *row)
{
	typeof(&perf_event_overflow) overflow = (void *)perf_event_overflow_address;
	struct pt_regs regs = *interrupt;
	struct perf_sample_data data;

	ledger_note_sample(event, row, event->hw.last_period);
	if (is_hidden_in_batch(event))
		return;

	fill_with_junk(&data);
	perf_sample_data_init(&data, is_power(event) ? ~0ULL : 0, event->hw.last_period);
	event->hw.last_period = event->hw.sample_period;
	if (is_precise(event)) {
		make_precise(&data, event, &regs, row->ip);
		if (kind_of(event)->rows != NO_ROWS)
			fill_memory_fields(&data, event, row);
	}
	if (has_branch_stack(event))
		branches_fill(&data, event, row->ip);
	if (row->in_guest)
		current->flags |= PF_VCPU;
	/* perf throttles the event. Its counter then stands still until perf's next tick. */
	if (overflow(event, &data, is_precise(event) ? &regs : interrupt)) {
		event->pmu->stop(event, 0);
		ledger_note_throttle();
	}
	current->flags &= ~PF_VCPU;
}

static bool is_sampling_now(struct perf_event *event)
{
	return event && is_sampling_event(event) && !(event->hw.state & PERF_HES_STOPPED);
}

static bool sees_row(const struct perf_event *event, const struct standin_row *row)
{
	u64 min_latency = event->attr.config1 & 0xffff;

	if (is_excluded(event, row->ip) || (row->in_guest && !is_ibs(event)))
		return false;
	switch (kind_of(event)->rows) {
	case LOAD_ROWS:
		return (row->data_src & PERF_MEM_OP_LOAD) &&
		       (!row->weight || row->weight >= min_latency);
	case STORE_ROWS:
		return row->data_src & PERF_MEM_OP_STORE;
	case DRAM_LOAD_ROWS:
		return (row->data_src & PERF_MEM_OP_LOAD) &&
		       (row->data_src & PERF_MEM_S(LVL, LOC_RAM));
	case RELOAD_ROWS:
		return power_counts_reload(kind_of(event), row);
	case ALL_ROWS:
		return true;
	default:
		return false;
	}
}

/* As on hardware, an access happens whether or not an event is there to see it. */
static void play_row(struct standin_row *row, struct pt_regs *interrupt)
{
	struct cpu_events *cpu = this_cpu_ptr(&cpu_events);
	int slot;

	row->ip = row->ip ?: instruction_pointer(interrupt);
	for (slot = 0; slot < ARRAY_SIZE(cpu->slots); slot++) {
		struct perf_event *event = cpu->slots[slot];

		if (!is_sampling_now(event) || !sees_row(event, row))
			continue;
		if (event->attr.freq)
			event->hw.sample_period = min(event->hw.sample_period, MAX_ROW_PERIOD);
		local64_add(event->hw.last_period, &event->count);
		emit(event, interrupt, row);
	}
}

static void play_overflows(struct perf_event *event, struct pt_regs *interrupt,
			   unsigned long precise_ip)
{
	struct standin_row row = { .ip = is_precise(event) ? precise_ip
							   : instruction_pointer(interrupt) };
	local64_t *left = &event->hw.period_left;
	/* perf would take samples in quick succession for a period that is far too short. */
	int most = event->attr.freq ? 1 : burst;
	int i;

	event_update(event);
	for (i = 0; i < most && local64_read(left) <= 0 && is_sampling_now(event); i++) {
		local64_add(event->hw.sample_period, left);
		if (!is_excluded(event, row.ip))
			emit(event, interrupt, &row);
	}
	if (local64_read(left) <= 0)
		local64_set(left, event->hw.sample_period);
}

/* A precise counter reports an IP that the thread has since left: that of the last interrupt. */
static void play_counters(struct core *core, struct pt_regs *interrupt)
{
	struct cpu_events *cpu = this_cpu_ptr(&cpu_events);
	unsigned long precise_ip = core->last_thread == current->pid ? core->last_ip : 0;
	int slot;

	for (slot = 0; slot < ARRAY_SIZE(cpu->slots); slot++)
		if (is_sampling_now(cpu->slots[slot]) && kind_of(cpu->slots[slot])->per_microsecond)
			play_overflows(cpu->slots[slot], interrupt,
				       precise_ip ?: instruction_pointer(interrupt));
	core->last_thread = current->pid;
	core->last_ip = instruction_pointer(interrupt);
}

/* Uneven, so that ticks do not fall in step with the scheduler or a workload. */
static ktime_t time_to_next_tick(void)
{
	if (!events_exist())
		return IDLE_TICK_NS;
	return NSEC_PER_USEC * (tick_us / 2 + get_random_u32() % (tick_us + 1));
}

static enum hrtimer_restart tick(struct hrtimer *timer)
{
	struct pt_regs *interrupt = get_irq_regs();
	struct standin_row row;
	int i;

	if (interrupt) {
		enum standin_mode mode = user_mode(interrupt) ? STANDIN_IN_USER : STANDIN_IN_KERNEL;

		play_counters(this_cpu_ptr(&cores), interrupt);
		for (i = 0; i < burst && rows_take_fed(mode, &row); i++)
			play_row(&row, interrupt);
		if (rows_take_background(&row))
			play_row(&row, interrupt);
	}
	/* From now, so that the task gets to run however long the samples took. */
	hrtimer_set_expires(timer, ktime_get() + time_to_next_tick());
	return HRTIMER_RESTART;
}

static int start_ticking(unsigned int cpu)
{
	struct hrtimer *timer = &per_cpu(cores, cpu).timer;

	hrtimer_init(timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	timer->function = tick;
	hrtimer_start(timer, time_to_next_tick(), HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}

static int stop_ticking(unsigned int cpu)
{
	hrtimer_cancel(&per_cpu(cores, cpu).timer);
	return 0;
}

int interrupt_init(void)
{
	int state;

	if (!perf_event_overflow_address || !perf_callchain_address) {
		pr_err("standin: needs two addresses from /proc/kallsyms\n");
		return -EINVAL;
	}
	state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "standin:online", start_ticking,
				  stop_ticking);
	hotplug_state = state;
	return min(state, 0);
}

void interrupt_exit(void)
{
	cpuhp_remove_state(hotplug_state);
}
