/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* How a program tells the stand-in PMU which memory accesses to report. See docs/guest.md. */
#ifndef STANDIN_FEED_H
#define STANDIN_FEED_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* One access. The operation in data_src says which of Intel's events sees it. */
struct standin_row {
	__u64 ip;	/* 0: wherever the interrupt lands */
	__u64 address;	/* 0: IBS and POWER mark it invalid */
	__u64 data_src; /* union perf_mem_data_src */
	__u64 weight;	/* latency in cycles; 0: none, and --ldlat lets the row pass */
	__u64 in_guest; /* it happens while the thread runs a KVM guest, where only IBS sees it */
};

enum standin_mode {
	/* Each row happens once, in the calling thread, while that runs user code. */
	STANDIN_IN_USER,
	/* The same while it runs in the kernel, as when an interrupt skids into a system call. */
	STANDIN_IN_KERNEL,
	/* The rows repeat in whatever runs, one a tick on each CPU, until they are replaced. */
	STANDIN_BACKGROUND,
};

struct standin_feed {
	__u64 rows; /* struct standin_row * */
	__u64 done; /* int *, set to 1 once the last row has happened; unused in the background */
	__u32 count;
	__u32 mode;
};

#define STANDIN_FEED _IOW('s', 1, struct standin_feed)
#define STANDIN_MAX_ROWS (1 << 22)
/* No row happens while *done has this value. The thread clears it where it wants the interrupts. */
#define STANDIN_HELD (-1)

#ifndef __KERNEL__
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/ioctl.h>

/*
 * Hands over a copy of the rows, or exits. *done must be 0 or STANDIN_HELD. The caller keeps
 * running until it is 1, and then closes the descriptor that this returns; closing it sooner drops
 * the remaining rows.
 */
static inline int standin_feed(const struct standin_row *rows, uint32_t count,
			       enum standin_mode mode, volatile int *done)
{
	struct standin_feed feed = { (uintptr_t)rows, (uintptr_t)done, count, mode };
	int fd = open("/proc/standin/feed", O_WRONLY | O_CLOEXEC);

	if (fd < 0 || ioctl(fd, STANDIN_FEED, &feed))
		err(1, "cannot feed the stand-in PMU");
	return fd;
}
#endif

#endif
