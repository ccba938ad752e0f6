// SPDX-License-Identifier: MIT OR GPL-2.0
/* What was opened and what was emitted, as CSV:
 * /proc/standin/{opened,emitted,running,throttles,reset}. */
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/seq_file.h>

#include "standin.h"

#define MAX_TALLIES 16384
#define MAX_OPENS 1024

struct tally {
	struct hlist_node node;
	struct {
		const struct model *model;
		const struct event_kind *kind;
		u64 data_src;
		char comm[TASK_COMM_LEN];
		pid_t pid, tid;
		int cpu;
		int to_bpf;
	} key;
	u64 samples, latency, period;
};

struct open {
	const char *pmu, *event;
	int cpu, error;
	bool for_task, in_group;
	struct perf_event_attr attr;
};

static DEFINE_RAW_SPINLOCK(lock);
static DEFINE_HASHTABLE(tallies_by_key, 12);
static struct tally tallies[MAX_TALLIES];
static struct open opens[MAX_OPENS];
static int tally_count, open_count;
static atomic_t throttles;

void ledger_note_open(const struct perf_event *event, int error)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	if (!WARN_ONCE(open_count == MAX_OPENS, "standin: the list of opened events is full"))
		opens[open_count++] = (struct open){
			.pmu = pmu_of(event)->model->name,
			.event = kind_of(event) ? kind_of(event)->name : "",
			.cpu = event->cpu,
			.error = -error,
			.for_task = event->attach_state & PERF_ATTACH_TASK,
			.in_group = event->group_leader != event,
			.attr = event->attr,
		};
	raw_spin_unlock_irqrestore(&lock, flags);
}

static struct tally *find_or_add(const struct tally *wanted)
{
	u32 hash = jhash(&wanted->key, sizeof(wanted->key), 0);
	struct tally *tally;

	hash_for_each_possible(
		tallies_by_key, tally, node,
		hash) if (!memcmp(&tally->key, &wanted->key, sizeof(wanted->key))) return tally;
	if (WARN_ONCE(tally_count == MAX_TALLIES, "standin: the list of emitted samples is full"))
		return NULL;

	tally = &tallies[tally_count++];
	*tally = *wanted;
	hash_add(tallies_by_key, &tally->node, hash);
	return tally;
}

void ledger_note_sample(const struct perf_event *event, const struct standin_row *row, u64 period)
{
	struct tally *tally, wanted = {
		.key.model = pmu_of(event)->model,
		.key.kind = kind_of(event),
		.key.data_src = row->data_src,
		.key.pid = current->tgid,
		.key.tid = current->pid,
		.key.cpu = smp_processor_id(),
		.key.to_bpf = event->prog != NULL,
	};

	strscpy_pad(wanted.key.comm, current->comm, TASK_COMM_LEN);
	strreplace(wanted.key.comm, ',', ' ');

	raw_spin_lock(&lock);
	tally = find_or_add(&wanted);
	if (tally) {
		tally->samples++;
		tally->latency += row->weight;
		tally->period += period;
	}
	raw_spin_unlock(&lock);
}

void ledger_note_throttle(void)
{
	atomic_inc(&throttles);
}

static int show_throttles(struct seq_file *file, void *unused)
{
	seq_printf(file, "%d\n", atomic_read(&throttles));
	return 0;
}

/* The events that hold a counter on the reader's CPU. */
static int show_running(struct seq_file *file, void *unused)
{
	const struct cpu_events *cpu;
	int slot;

	local_irq_disable();
	cpu = this_cpu_ptr(&cpu_events);
	for (slot = 0; slot < ARRAY_SIZE(cpu->slots); slot++)
		if (cpu->slots[slot])
			seq_printf(file, "%s\n", kind_of(cpu->slots[slot])->name);
	local_irq_enable();
	return 0;
}

/* Both lists only grow between resets, so they are read without the lock. */
static int show_emitted(struct seq_file *file, void *unused)
{
	const struct tally *tally;

	seq_puts(file, "reader,pmu,event,cpu,pid,tid,comm,data_src,samples,latency,period\n");
	for (tally = tallies; tally < tallies + READ_ONCE(tally_count); tally++)
		seq_printf(file, "%s,%s,%s,%d,%d,%d,%s,0x%llx,%llu,%llu,%llu\n",
			   tally->key.to_bpf ? "bpf" : "ring", tally->key.model->name,
			   tally->key.kind->name, tally->key.cpu, tally->key.pid, tally->key.tid,
			   tally->key.comm, tally->key.data_src, tally->samples, tally->latency,
			   tally->period);
	return 0;
}

static int show_opened(struct seq_file *file, void *unused)
{
	const struct open *open;

	seq_puts(file,
		 "pmu,event,cpu,for_task,in_group,config,config1,precise,period,frequency,errno\n");
	for (open = opens; open < opens + READ_ONCE(open_count); open++)
		seq_printf(file, "%s,%s,%d,%d,%d,0x%llx,%llu,%d,%llu,%llu,%d\n", open->pmu,
			   open->event, open->cpu, open->for_task, open->in_group,
			   open->attr.config, open->attr.config1, open->attr.precise_ip,
			   open->attr.freq ? 0 : open->attr.sample_period,
			   open->attr.freq ? open->attr.sample_freq : 0, open->error);
	return 0;
}

static ssize_t reset(struct file *file, const char __user *text, size_t size, loff_t *offset)
{
	raw_spin_lock_irq(&lock);
	hash_init(tallies_by_key);
	tally_count = 0;
	open_count = 0;
	atomic_set(&throttles, 0);
	raw_spin_unlock_irq(&lock);
	return size;
}

static const struct proc_ops reset_operations = { .proc_write = reset };

void ledger_init(struct proc_dir_entry *folder)
{
	proc_create_single("emitted", 0444, folder, show_emitted);
	proc_create_single("opened", 0444, folder, show_opened);
	proc_create_single("throttles", 0444, folder, show_throttles);
	proc_create_single("running", 0444, folder, show_running);
	proc_create("reset", 0200, folder, &reset_operations);
}
