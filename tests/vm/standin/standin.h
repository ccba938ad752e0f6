/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * A kernel module, for tests only, that plays a hardware PMU.
 *
 *   models.c     the PMUs that it can be, and their sysfs files
 *   events.c     opening, scheduling and counting events, with the real drivers' refusals
 *   interrupt.c  the timer that plays the interrupt, and the samples that it hands to perf
 *   rows.c       the memory accesses to report, as programs feed them in
 *   branches.c   the branch records to report, likewise
 *   power.c      POWER's codes and their constraints
 *   displace.c   taking the place of QEMU's own PMU
 *   ledger.c     the record of what was opened and emitted, against which tests hold a profiler
 */
#ifndef STANDIN_H
#define STANDIN_H

#include <linux/perf_event.h>
#include <linux/proc_fs.h>
#include <linux/version.h>

#include "feed.h"

/* Up to 6.1 a task has one context for all hardware PMUs, and IBS is not among them. */
#define SHARED_HARDWARE_CONTEXT (LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0))

#define MAX_COUNTERS 8
#define MAX_PMUS 2
#define LOADS_AUX_CODE 0x8203
#define LOADS_PAST_L3_CODE 0x20d1
#define ATOM_STORES_CODE 0x06d0
#define AMD_TAKEN_BRANCHES_CODE 0xc4
#define IBS_COUNT_OPS BIT_ULL(19)

struct sysfs_text {
	const char *name;
	const char *text;
};

enum family {
	INTEL,
	AMD,
	POWER,
	ARM,
	IBS
};

struct model {
	const char *name;
	enum family family;
	const char *cpus; /* only on hybrid machines and arm64 */
	const struct sysfs_text *caps;
	int max_precise;
	u64 loads_code; /* 0: no such event */
	u64 stores_code;
	bool needs_aux;
	int branch_depth; /* 16 or 32; 0 without branch records */
	bool has_brs;
	bool is_power8;
};

#define MAX_FILES 16

struct sysfs_folder {
	struct attribute_group group;
	struct perf_pmu_events_attr files[MAX_FILES];
	struct attribute *list[MAX_FILES + 1];
	int count;
};

struct standin_pmu {
	struct pmu pmu;
	const struct model *model;
	struct cpumask cpus;
	int counters;
	int ibs_type; /* where precise events go; 0 without IBS */
	struct sysfs_folder top, format, events, caps;
	const struct attribute_group *groups[5];
};

static inline struct standin_pmu *pmu_of(const struct perf_event *event)
{
	return container_of(event->pmu, struct standin_pmu, pmu);
}

/* The rows that an event samples. One that samples none counts time, at its own rate. */
enum rows {
	NO_ROWS,
	LOAD_ROWS,
	STORE_ROWS,
	DRAM_LOAD_ROWS,
	RELOAD_ROWS,
	ALL_ROWS
};

struct event_kind {
	const char *name;
	u32 per_microsecond;
	enum rows rows;
	u64 level; /* of RELOAD_ROWS, as a bit of data_src */
};

static inline const struct event_kind *kind_of(const struct perf_event *event)
{
	return event->pmu_private;
}

/* The events that hold a counter on a CPU. Touched only there, with interrupts off. */
struct cpu_events {
	struct perf_event *slots[MAX_PMUS * MAX_COUNTERS];
};
DECLARE_PER_CPU(struct cpu_events, cpu_events);

void events_set_callbacks(struct pmu *pmu);
bool events_exist(void);
void event_update(struct perf_event *event);

int interrupt_init(void);
void interrupt_exit(void);

void rows_init(struct proc_dir_entry *folder);
void rows_exit(void);
bool rows_take_fed(enum standin_mode mode, struct standin_row *row);
bool rows_take_background(struct standin_row *row);

void branches_init(struct proc_dir_entry *folder);
int branches_check(const struct perf_event *event);
void branches_fill(struct perf_sample_data *data, struct perf_event *event, unsigned long ip);

const struct event_kind *power_find_reloads(u64 config);
bool power_events_conflict(const struct perf_event *one, const struct perf_event *other);
bool power_counts_reload(const struct event_kind *kind, const struct standin_row *row);

void displace_real_pmu(void);
void restore_real_pmu(void);

void ledger_init(struct proc_dir_entry *folder);
void ledger_note_open(const struct perf_event *event, int error);
void ledger_note_throttle(void);
void ledger_note_sample(const struct perf_event *event, const struct standin_row *row, u64 period);

#endif
