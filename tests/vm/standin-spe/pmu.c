// SPDX-License-Identifier: MIT OR GPL-2.0
/* arm_spe_0: its files, its refusals, and its use of the AUX buffer. */
#include <clocksource/arm_arch_timer.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "standin_spe.h"

#define TIMESTAMPS BIT_ULL(0)
#define PRIVILEGED (BIT_ULL(1) | BIT_ULL(2))
#define BRANCHES BIT_ULL(32)
#define LOADS BIT_ULL(33)
#define STORES BIT_ULL(34)
#define FILTERABLE_EVENTS 0xffff0000ff00f0aaULL
#define ALIGNMENT 64

static bool contexts = true;
module_param(contexts, bool, 0644);
MODULE_PARM_DESC(contexts, "Write context packets, as with CONFIG_PID_IN_CONTEXTIDR");

static bool faults;
module_param(faults, bool, 0644);
MODULE_PARM_DESC(faults, "At each mark in the buffer, cut a record off and report a collision");

atomic_t truncations, partial_records, collisions;

struct area {
	u8 *bytes;
	u64 size;
};

/* Positions count on, as perf's head does. */
struct unit {
	struct perf_output_handle handle; /* its event is NULL unless it is profiling */
	u64 position, limit;
};

static DEFINE_PER_CPU(struct unit, units);

static void pad(struct unit *unit, struct area *area, u64 size)
{
	size = min_t(u64, size, unit->handle.size);
	memset(area->bytes + unit->handle.head % area->size, 0, size);
	perf_aux_output_skip(&unit->handle, size);
}

/* The hardware stops at a page's edge: the buffer's end, or that by the reader, or by the mark. */
static u64 find_limit(struct perf_output_handle *handle, struct area *area)
{
	u64 limit = min_t(u64, round_down(handle->head, area->size) + area->size,
			  round_down(handle->head + handle->size, PAGE_SIZE));

	if (handle->wakeup > handle->head)
		limit = min_t(u64, limit, round_up(handle->wakeup, PAGE_SIZE));
	return limit;
}

static void flag_truncation(struct unit *unit)
{
	perf_aux_output_flag(&unit->handle, PERF_AUX_FLAG_TRUNCATED);
	atomic_inc(&truncations);
}

/* False if the event has no buffer. With no room in it, perf disables the event. */
static bool begin_output(struct unit *unit, struct perf_event *event)
{
	struct perf_output_handle *handle = &unit->handle;
	struct area *area = perf_aux_output_begin(handle, event);

	if (!area)
		return false;
	pad(unit, area, -handle->head % ALIGNMENT);
	unit->position = handle->head;
	unit->limit = find_limit(handle, area);
	if (unit->limit <= unit->position) {
		flag_truncation(unit);
		perf_aux_output_end(handle, 0);
	}
	return true;
}

static void end_output(struct unit *unit)
{
	perf_aux_output_end(&unit->handle, unit->position - unit->handle.head);
}

static bool passes_filters(const struct perf_event_attr *attr, const struct spe_row *row)
{
	u64 type = row->subclass == SPE_ROW_NONE ? BRANCHES : row->subclass & 1 ? STORES : LOADS;

	if (row->pc >> 63 ? attr->exclude_kernel : attr->exclude_user)
		return false;
	if (attr->config & (BRANCHES | LOADS | STORES) && !(attr->config & type))
		return false;
	return (row->events & attr->config1) == attr->config1 &&
	       row->latency >= (attr->config2 & 0xfff);
}

enum outcome spe_sample(const struct spe_row *row)
{
	struct unit *unit = this_cpu_ptr(&units);
	struct perf_event *event = unit->handle.event;
	struct area *area = perf_get_aux(&unit->handle);
	u8 record[SPE_ROW_MOST_BYTES];
	bool is_last;
	int size;

	if (!area)
		return NOT_WATCHED;
	if (!passes_filters(&event->attr, row))
		return NOT_RECORDED;
	size = spe_encode(record, row, contexts ? task_pid_nr(current) : -1,
			  event->attr.config & TIMESTAMPS ? arch_timer_read_counter() : 0);
	is_last = unit->limit - unit->position < size + SPE_ROW_MOST_BYTES;
	/* It ends inside the PC, so what follows would be taken for the rest of that. */
	if (is_last && faults)
		size = 5;
	memcpy(area->bytes + unit->position % area->size, record, size);
	unit->position += size;
	if (!is_last)
		return RECORDED;
	if (faults) {
		flag_truncation(unit);
		perf_aux_output_flag(&unit->handle,
				     PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION);
		atomic_inc(&partial_records);
		atomic_inc(&collisions);
		end_output(unit);
		return NOT_RECORDED;
	}
	end_output(unit);
	if (!begin_output(unit, event))
		event->hw.state = PERF_HES_STOPPED;
	return RECORDED;
}

static int event_init(struct perf_event *event)
{
	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (event->attr.config1 & ~FILTERABLE_EVENTS || event->attr.exclude_idle)
		return -EOPNOTSUPP;
	if (event->attr.freq)
		return -EINVAL;
	return event->attr.config & PRIVILEGED && !perfmon_capable() ? -EACCES : 0;
}

static void start(struct perf_event *event, int flags)
{
	event->hw.state = begin_output(this_cpu_ptr(&units), event) ? 0 : PERF_HES_STOPPED;
}

/* Only now, or at a limit, does perf learn how much was written. */
static void stop(struct perf_event *event, int flags)
{
	struct unit *unit = this_cpu_ptr(&units);

	if (unit->handle.event == event)
		end_output(unit);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int add(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	if (!(flags & PERF_EF_START))
		return 0;
	start(event, PERF_EF_RELOAD);
	return event->hw.state ? -EINVAL : 0;
}

static void read_nothing(struct perf_event *event)
{
}

/* Overwriting, as for snapshots, is not played. */
static void *setup_aux(struct perf_event *event, void **addresses, int count, bool overwrite)
{
	struct page **pages = kcalloc(count, sizeof(*pages), GFP_KERNEL);
	struct area *area = kzalloc(sizeof(*area), GFP_KERNEL);
	int i;

	if (pages && area && count >= 2 && !overwrite) {
		for (i = 0; i < count; i++)
			pages[i] = virt_to_page(addresses[i]);
		*area = (struct area){ vmap(pages, count, VM_MAP, PAGE_KERNEL), count * PAGE_SIZE };
	}
	kfree(pages);
	if (area && area->bytes)
		return area;
	kfree(area);
	return NULL;
}

static void free_aux(void *area)
{
	vunmap(((struct area *)area)->bytes);
	kfree(area);
}

#define TEXT_FILE(name, text)                                                                      \
	(&(struct dev_ext_attribute){ __ATTR(name, 0444, show_text, NULL), text }.attr.attr)

static ssize_t show_text(struct device *device, struct device_attribute *attribute, char *page)
{
	return sysfs_emit(page, "%s\n",
			  (char *)container_of(attribute, struct dev_ext_attribute, attr)->var);
}

static struct attribute *top_files[] = { TEXT_FILE(cpumask, "0-1"), NULL };

static struct attribute *caps_files[] = {
	TEXT_FILE(arch_inst, "0"),
	TEXT_FILE(ernd, "0"),
	TEXT_FILE(count_size, "12"),
	TEXT_FILE(min_interval, "1024"),
	NULL,
};

static struct attribute *format_files[] = {
	TEXT_FILE(ts_enable, "config:0"),	TEXT_FILE(pa_enable, "config:1"),
	TEXT_FILE(pct_enable, "config:2"),	TEXT_FILE(jitter, "config:16"),
	TEXT_FILE(branch_filter, "config:32"),	TEXT_FILE(load_filter, "config:33"),
	TEXT_FILE(store_filter, "config:34"),	TEXT_FILE(event_filter, "config1:0-63"),
	TEXT_FILE(min_latency, "config2:0-11"), NULL,
};

static const struct attribute_group *groups[] = {
	&(struct attribute_group){ .attrs = top_files },
	&(struct attribute_group){ .name = "caps", .attrs = caps_files },
	&(struct attribute_group){ .name = "format", .attrs = format_files },
	NULL,
};

static struct pmu pmu = {
	.module = THIS_MODULE,
	.capabilities = PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE,
	.attr_groups = groups,
	.task_ctx_nr = perf_sw_context,
	.event_init = event_init,
	.add = add,
	.del = stop,
	.start = start,
	.stop = stop,
	.read = read_nothing,
	.setup_aux = setup_aux,
	.free_aux = free_aux,
};

int spe_pmu_register(void)
{
	return perf_pmu_register(&pmu, "arm_spe_0", -1);
}

void spe_pmu_unregister(void)
{
	perf_pmu_unregister(&pmu);
}
