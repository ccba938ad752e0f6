// SPDX-License-Identifier: MIT OR GPL-2.0
/*
 * Branch records. A program writes the cycle of branches that it takes, as struct
 * perf_branch_entry, to /proc/standin/branches. Each sample of its thread in user code then has a
 * stretch of that cycle. Reading the file gives, as CSV, how often each branch was handed to perf.
 */
#include <linux/random.h>
#include <linux/seq_file.h>

#include "standin.h"

#define MAX_CYCLE 64
#define MAX_DEPTH 32

struct records {
	struct perf_branch_stack stack;
	struct perf_branch_entry entries[MAX_DEPTH];
};

static DEFINE_PER_CPU(struct records, records);
static struct perf_branch_entry cycle[MAX_CYCLE];
static atomic_long_t taken[MAX_CYCLE], mispredicted[MAX_CYCLE];
static int cycle_length;
static pid_t thread;

int branches_check(const struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const struct model *model = pmu_of(event)->model;

	if (!model->branch_depth)
		return -EOPNOTSUPP;
	if (model->has_brs &&
	    (attr->type != PERF_TYPE_RAW || attr->config != AMD_TAKEN_BRANCHES_CODE || attr->freq ||
	     attr->sample_period <= model->branch_depth ||
	     (attr->branch_sample_type & ~PERF_SAMPLE_BRANCH_PLM_ALL) != PERF_SAMPLE_BRANCH_ANY))
		return -EINVAL;
	return 0;
}

/* The stack is not always full, and starts anywhere in the cycle. */
void branches_fill(struct perf_sample_data *data, struct perf_event *event, unsigned long ip)
{
	const struct model *model = pmu_of(event)->model;
	struct perf_branch_stack *stack = &this_cpu_ptr(&records)->stack;
	u32 newest = MAX_DEPTH + get_random_u32() % MAX_CYCLE;
	int i;

	stack->nr = 0;
	if (current->pid == thread && (long)ip > 0)
		stack->nr = model->branch_depth - get_random_u32() % 3;
	for (i = 0; i < stack->nr; i++) {
		struct perf_branch_entry *entry = &this_cpu_ptr(&records)->entries[i];
		int index = (newest - i) % cycle_length;

		*entry = cycle[index];
		entry->mispred = entry->mispred && !model->has_brs && get_random_u32() % 2;
		atomic_long_inc(&taken[index]);
		atomic_long_add(entry->mispred, &mispredicted[index]);
	}
	data->br_stack = stack;
	data->sample_flags |= PERF_SAMPLE_BRANCH_STACK;
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
	data->br_stack_cntr = NULL;
	data->dyn_size += sizeof(u64) + stack->nr * sizeof(struct perf_branch_entry);
#endif
}

static ssize_t write_cycle(struct file *file, const char __user *bytes, size_t size, loff_t *offset)
{
	if (!size || size > sizeof(cycle) || size % sizeof(*cycle))
		return -EINVAL;
	if (copy_from_user(cycle, bytes, size))
		return -EFAULT;
	memset(taken, 0, sizeof(taken));
	memset(mispredicted, 0, sizeof(mispredicted));
	cycle_length = size / sizeof(*cycle);
	WRITE_ONCE(thread, current->pid);
	return size;
}

static int show_counts(struct seq_file *file, void *unused)
{
	int i;

	seq_puts(file, "from,to,taken,mispredicted\n");
	for (i = 0; i < cycle_length; i++)
		seq_printf(file, "0x%llx,0x%llx,%ld,%ld\n", cycle[i].from, cycle[i].to,
			   atomic_long_read(&taken[i]), atomic_long_read(&mispredicted[i]));
	return 0;
}

static int open_counts(struct inode *inode, struct file *file)
{
	return single_open(file, show_counts, NULL);
}

static const struct proc_ops operations = {
	.proc_open = open_counts,
	.proc_read = seq_read,
	.proc_write = write_cycle,
	.proc_release = single_release,
};

void branches_init(struct proc_dir_entry *folder)
{
	thread = -1;
	proc_create("branches", 0644, folder, &operations);
}
