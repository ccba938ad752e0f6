// SPDX-License-Identifier: MIT OR GPL-2.0
/* The memory accesses that are yet to happen: /proc/standin/feed. */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "standin.h"

struct feed {
	struct list_head node;
	pid_t thread;
	enum standin_mode mode;
	int __user *done;
	u32 count;
	u32 next;
	struct standin_row rows[];
};

static DEFINE_RAW_SPINLOCK(lock);
static LIST_HEAD(thread_feeds);
static struct feed *background;

/* Runs in an interrupt of the feeding thread, so it can use that thread's memory. */
static bool take_or_finish(struct feed *feed, struct standin_row *row)
{
	static const int one = 1;
	int done;

	if (!feed->next &&
	    (copy_from_user_nofault(&done, feed->done, sizeof(done)) || done == STANDIN_HELD))
		return false;
	if (feed->next < feed->count) {
		*row = feed->rows[feed->next++];
		return true;
	}
	/* The page may be waiting for a copy-on-write fault; then the next tick tries again. */
	if (!copy_to_user_nofault(feed->done, &one, sizeof(one)))
		list_del_init(&feed->node);
	return false;
}

bool rows_take_fed(enum standin_mode mode, struct standin_row *row)
{
	struct feed *feed;
	bool taken = false;

	raw_spin_lock(&lock);
	list_for_each_entry(feed, &thread_feeds, node)
	{
		if (feed->thread == current->pid && feed->mode == mode) {
			taken = take_or_finish(feed, row);
			break;
		}
	}
	raw_spin_unlock(&lock);
	return taken;
}

bool rows_take_background(struct standin_row *row)
{
	bool taken;

	raw_spin_lock(&lock);
	taken = background && background->count;
	if (taken)
		*row = background->rows[background->next++ % background->count];
	raw_spin_unlock(&lock);
	return taken;
}

static struct feed *copy_feed(const struct standin_feed __user *argument)
{
	struct standin_feed request;
	struct feed *feed;

	if (copy_from_user(&request, argument, sizeof(request)))
		return ERR_PTR(-EFAULT);
	if (request.count > STANDIN_MAX_ROWS || request.mode > STANDIN_BACKGROUND)
		return ERR_PTR(-EINVAL);
	feed = kvzalloc(struct_size(feed, rows, request.count), GFP_KERNEL);
	if (!feed)
		return ERR_PTR(-ENOMEM);

	feed->thread = current->pid;
	feed->mode = request.mode;
	feed->done = u64_to_user_ptr(request.done);
	feed->count = request.count;
	if (copy_from_user(feed->rows, u64_to_user_ptr(request.rows),
			   flex_array_size(feed, rows, request.count))) {
		kvfree(feed);
		return ERR_PTR(-EFAULT);
	}
	return feed;
}

static long feed_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct feed *feed, *replaced = NULL;

	if (command != STANDIN_FEED)
		return -ENOTTY;
	if (file->private_data)
		return -EBUSY;
	feed = copy_feed((void __user *)argument);
	if (IS_ERR(feed))
		return PTR_ERR(feed);

	raw_spin_lock_irq(&lock);
	if (feed->mode == STANDIN_BACKGROUND) {
		replaced = background;
		background = feed;
	} else {
		list_add_tail(&feed->node, &thread_feeds);
		file->private_data = feed;
	}
	raw_spin_unlock_irq(&lock);
	kvfree(replaced);
	return 0;
}

static int feed_release(struct inode *inode, struct file *file)
{
	struct feed *feed = file->private_data;

	if (feed) {
		raw_spin_lock_irq(&lock);
		list_del(&feed->node);
		raw_spin_unlock_irq(&lock);
		kvfree(feed);
	}
	return 0;
}

static const struct proc_ops feed_operations = {
	.proc_ioctl = feed_ioctl,
	.proc_release = feed_release,
};

void rows_init(struct proc_dir_entry *folder)
{
	proc_create("feed", 0222, folder, &feed_operations);
}

void rows_exit(void)
{
	kvfree(background);
}
