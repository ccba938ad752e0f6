/*
 * standin_rules TYPE CONFIG [MISTAKE]: samples ROWS loads from the stand-in PMU in the plainest
 * way, and prints how many a BPF program saw, or the error. It shows that the stand-in punishes
 * these:
 *
 *   batched       no wakeup_events, so PEBS collects many records for each interrupt
 *   per-task      an event for this task rather than this CPU
 *   user-only     exclude_kernel
 *   short-period  a period of 16
 */
#include <errno.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../vm/standin/feed.h"

#define ROWS 640
#define L2_HIT 0x10468100442

static int bpf(int command, union bpf_attr *attr)
{
	int result = syscall(SYS_bpf, command, attr, sizeof(*attr));

	if (result < 0)
		err(1, "bpf command %d", command);
	return result;
}

/* Gives the event a program that counts its runs in a map, and returns the map. */
static int attach_counter(int event)
{
	static union bpf_attr create = {
		.map_type = BPF_MAP_TYPE_ARRAY, .key_size = 4, .value_size = 8, .max_entries = 1
	};
	static union bpf_attr load = { .prog_type = BPF_PROG_TYPE_PERF_EVENT };
	int map = bpf(BPF_MAP_CREATE, &create);
	struct bpf_insn code[] = {
		{ BPF_LD | BPF_IMM | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, .imm = map },
		{ 0 },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_0, .imm = 1 },
		{ BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_1, BPF_REG_0, .imm = BPF_ADD },
		{ BPF_JMP | BPF_EXIT },
	};

	load.insns = (uintptr_t)code;
	load.insn_cnt = sizeof(code) / sizeof(*code);
	load.license = (uintptr_t) "MIT";
	if (ioctl(event, PERF_EVENT_IOC_SET_BPF, bpf(BPF_PROG_LOAD, &load)))
		err(1, "cannot attach the program");
	return map;
}

static uint64_t count_samples(int event)
{
	static struct standin_row rows[ROWS];
	static union bpf_attr lookup;
	static volatile int done;
	static uint64_t key, count;

	lookup.map_fd = attach_counter(event);
	lookup.key = (uintptr_t)&key;
	lookup.value = (uintptr_t)&count;
	for (int i = 0; i < ROWS; i++)
		rows[i] = (struct standin_row){ .data_src = L2_HIT };
	standin_feed(rows, ROWS, STANDIN_IN_USER, &done);
	while (!done)
		continue;
	bpf(BPF_MAP_LOOKUP_ELEM, &lookup);
	return count;
}

int main(int argc, char **argv)
{
	const char *mistake = argc > 3 ? argv[3] : "";
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT,
		.precise_ip = 2,
		.wakeup_events = strcmp(mistake, "batched") != 0,
		.exclude_kernel = strcmp(mistake, "user-only") == 0,
		.sample_period = strcmp(mistake, "short-period") ? 1600 : 16,
	};
	int event;

	if (argc < 3)
		errx(2, "usage: taskset -c CPU standin_rules TYPE CONFIG [MISTAKE]");
	attr.type = strtoul(argv[1], NULL, 0);
	attr.config = strtoull(argv[2], NULL, 0);
	event = syscall(SYS_perf_event_open, &attr, strcmp(mistake, "per-task") ? -1 : 0,
			sched_getcpu(), -1, 0);
	if (event < 0)
		puts(strerrorname_np(errno));
	else
		printf("%lu\n", count_samples(event));
	return 0;
}
