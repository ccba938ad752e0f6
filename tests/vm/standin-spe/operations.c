// SPDX-License-Identifier: MIT OR GPL-2.0
/*
 * The files in /proc/standin-spe. A thread that writes rows to `operations` has carried them out;
 * the write stops at the first that no event watched. `emitted` and `flags` give what went to the
 * buffers, and a write to either clears both.
 */
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>

#include "standin_spe.h"

#define MOST_ENTRIES 1024

struct entry {
	char comm[TASK_COMM_LEN];
	u32 tid, cpu, kind;
	u64 samples, latency;
};

static struct entry ledger[MOST_ENTRIES];
static int entry_count;
static DEFINE_SPINLOCK(ledger_lock);
static struct proc_dir_entry *folder;

static void note(const struct spe_row *row)
{
	struct entry *entry = ledger;

	while (entry < ledger + entry_count &&
	       (entry->kind != row->kind || entry->tid != task_pid_vnr(current) ||
		entry->cpu != smp_processor_id()))
		entry++;
	if (WARN_ON_ONCE(entry == ledger + MOST_ENTRIES))
		return;
	if (entry == ledger + entry_count) {
		*entry = (struct entry){ "", task_pid_vnr(current), smp_processor_id(), row->kind };
		strscpy(entry->comm, current->comm, sizeof(entry->comm));
		entry_count++;
	}
	entry->samples++;
	entry->latency += row->latency;
}

static ssize_t write_operations(struct file *file, const char __user *rows, size_t size,
				loff_t *position)
{
	struct spe_row row;
	size_t done;

	for (done = 0; size - done >= sizeof(row); done += sizeof(row)) {
		enum outcome outcome;

		if (copy_from_user(&row, rows + done, sizeof(row)))
			return -EFAULT;
		spin_lock_irq(&ledger_lock);
		outcome = spe_sample(&row);
		if (outcome == RECORDED)
			note(&row);
		spin_unlock_irq(&ledger_lock);
		if (outcome == NOT_WATCHED)
			break;
		cond_resched();
	}
	return done;
}

static int show_emitted(struct seq_file *file, void *unused)
{
	struct entry *entry;

	seq_puts(file, "comm,tid,cpu,kind,samples,latency\n");
	spin_lock_irq(&ledger_lock);
	for (entry = ledger; entry < ledger + entry_count; entry++)
		seq_printf(file, "%s,%u,%u,%u,%llu,%llu\n", entry->comm, entry->tid, entry->cpu,
			   entry->kind, entry->samples, entry->latency);
	spin_unlock_irq(&ledger_lock);
	return 0;
}

static int show_flags(struct seq_file *file, void *unused)
{
	seq_printf(file, "{ \"truncated\": %d, \"partial\": %d, \"collision\": %d }\n",
		   atomic_read(&truncations), atomic_read(&partial_records),
		   atomic_read(&collisions));
	return 0;
}

static int open_report(struct inode *inode, struct file *file)
{
	return single_open(file, pde_data(inode), NULL);
}

static ssize_t clear(struct file *file, const char __user *text, size_t size, loff_t *position)
{
	spin_lock_irq(&ledger_lock);
	entry_count = 0;
	atomic_set(&truncations, 0);
	atomic_set(&partial_records, 0);
	atomic_set(&collisions, 0);
	spin_unlock_irq(&ledger_lock);
	return size;
}

static const struct proc_ops operations_file = { .proc_write = write_operations };

static const struct proc_ops report_file = {
	.proc_open = open_report,
	.proc_read = seq_read,
	.proc_write = clear,
	.proc_lseek = seq_lseek,
	.proc_release = single_release,
};

static int __init load(void)
{
	int status = spe_pmu_register();

	if (status)
		return status;
	folder = proc_mkdir("standin-spe", NULL);
	proc_create("operations", 0222, folder, &operations_file);
	proc_create_data("emitted", 0644, folder, &report_file, show_emitted);
	proc_create_data("flags", 0644, folder, &report_file, show_flags);
	return 0;
}

static void __exit unload(void)
{
	proc_remove(folder);
	spe_pmu_unregister();
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("A stand-in for Arm's SPE, for hotmap's tests");
MODULE_LICENSE("Dual MIT/GPL");
