/*
 * sample_cost HZ SECONDS: the time that one sample takes from its target, under several profilers
 * side by side. It prints its PID, and reads lines "NAME PID" of profilers that sample it.
 *
 * It spins 20 to 40 frames deep, reading the cycle counter, where each interrupt leaves a gap.
 * Turns of 10 ms come in random order, with one profiler's events on in each. Two are its own:
 * "floor", a timer whose samples go nowhere, and "stackid", a BPF program that only calls
 * bpf_get_stackid for both stacks, whose turns run with frame pointers. It prints "NAME GAPS
 * MEDIAN_NS" for each.
 */
#include <err.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "../../workloads/borrowed_events.h"

#define MOST_PROFILERS 8
#define MOST_GAPS 1000000
#define TURN_NS 10000000
#define LEAST_GAP_NS 500
#define LEAF_NS 40000

struct profiler {
	char name[32];
	struct borrowed_events events;
	uint32_t gaps[MOST_GAPS];
	size_t gap_count;
};

static struct profiler profilers[MOST_PROFILERS], *current;
static int profiler_count;
static double cycles_per_ns;

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000UL + now.tv_nsec;
}

static inline __attribute__((always_inline)) void look_for_gaps(void)
{
	uint64_t last = __builtin_ia32_rdtsc(), end = last + (uint64_t)(LEAF_NS * cycles_per_ns);
	uint64_t least = (uint64_t)(LEAST_GAP_NS * cycles_per_ns);

	for (uint64_t now; last < end; last = now) {
		now = __builtin_ia32_rdtsc();
		if (now - last > least && current->gap_count < MOST_GAPS)
			current->gaps[current->gap_count++] = now - last;
	}
}

#define LEVEL(kind, name, next, local_words)                                                       \
	static kind void name(int depth)                                                           \
	{                                                                                          \
		volatile uint64_t locals[local_words];                                             \
		locals[0] = depth;                                                                 \
		if (depth)                                                                         \
			next(depth - 1);                                                           \
		else                                                                               \
			look_for_gaps();                                                           \
		(void)locals[0];                                                                   \
	}

/* The frames are as large as those of the workload `deep`. */
#define LEVELS(kind, name)                                                                         \
	static kind void name(int depth);                                                          \
	LEVEL(kind, name##_fourth, name, 2)                                                        \
	LEVEL(kind, name##_third, name##_fourth, 24)                                               \
	LEVEL(kind, name##_second, name##_third, 4)                                                \
	LEVEL(kind, name, name##_second, 8)

#define PLAIN __attribute__((noinline))
#ifdef __clang__
#define WITH_FRAME_POINTER PLAIN
#else
#define WITH_FRAME_POINTER __attribute__((noinline, optimize("no-omit-frame-pointer")))
#endif

LEVELS(PLAIN, descend)
LEVELS(WITH_FRAME_POINTER, descend_with_frame_pointers)

static struct profiler *add_profiler(const char *name)
{
	if (profiler_count == MOST_PROFILERS)
		errx(2, "too many profilers");
	snprintf(profilers[profiler_count].name, sizeof(profilers->name), "%s", name);
	return &profilers[profiler_count++];
}

static int add_timer(const char *name, long hz)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.freq = 1,
					.sample_freq = hz,
					.disabled = 1 };
	struct profiler *profiler = add_profiler(name);

	profiler->events.fds[profiler->events.count++] =
		(int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	if (profiler->events.fds[0] < 0)
		err(1, "cannot open a timer");
	return profiler->events.fds[0];
}

#define MOVE(to, from)                                                                             \
	{                                                                                          \
		BPF_ALU64 | BPF_MOV | BPF_X, to, from                                              \
	}
#define SET(to, number)                                                                            \
	{                                                                                          \
		BPF_ALU64 | BPF_MOV, to, .imm = (number)                                           \
	}
#define GET_STACK_ID(map, flags)                                                                   \
	MOVE(BPF_REG_1, BPF_REG_6), { BPF_DW, BPF_REG_2, BPF_PSEUDO_MAP_FD, .imm = (map) }, {},    \
		SET(BPF_REG_3, flags),                                                             \
	{                                                                                          \
		BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_stackid                                    \
	}

static int load_stackid_program(void)
{
	union bpf_attr table = { .map_type = BPF_MAP_TYPE_STACK_TRACE,
				 .key_size = 4,
				 .value_size = 127 * 8,
				 .max_entries = 4096 };
	int map = (int)syscall(SYS_bpf, BPF_MAP_CREATE, &table, sizeof(table));
	struct bpf_insn code[] = { MOVE(BPF_REG_6, BPF_REG_1),
				   GET_STACK_ID(map, 0),
				   GET_STACK_ID(map, BPF_F_USER_STACK),
				   SET(BPF_REG_0, 0),
				   { BPF_JMP | BPF_EXIT } };
	union bpf_attr program = { .prog_type = BPF_PROG_TYPE_PERF_EVENT,
				   .insn_cnt = sizeof(code) / sizeof(*code),
				   .insns = (uintptr_t)code,
				   .license = (uintptr_t) "GPL" };

	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &program, sizeof(program));
}

static int next_random(void)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005UL + 1;
	return (int)(state >> 40);
}

static void take_turn(struct profiler *profiler)
{
	current = profiler;
	events_switch(&profiler->events, true);
	for (uint64_t end = now_ns() + TURN_NS; now_ns() < end;)
		(profiler == &profilers[1] ? descend_with_frame_pointers
					   : descend)(14 + next_random() % 21);
	events_switch(&profiler->events, false);
}

static int compare_gaps(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

int main(int argc, char **argv)
{
	uint64_t first_ns = now_ns(), first_cycles = __builtin_ia32_rdtsc();
	char line[64];

	if (argc != 3)
		errx(2, "usage: sample_cost HZ SECONDS");
	add_timer("floor", strtol(argv[1], NULL, 10));
	if (ioctl(add_timer("stackid", strtol(argv[1], NULL, 10)), PERF_EVENT_IOC_SET_BPF,
		  load_stackid_program()) != 0)
		err(1, "cannot attach the BPF program");
	printf("%d\n", getpid());
	fflush(stdout);
	for (char *rest; (rest = fgets(line, sizeof(line), stdin));) {
		struct profiler *profiler = add_profiler(strsep(&rest, " "));

		events_borrow(&profiler->events, rest ? (int)strtol(rest, NULL, 10) : 0);
		if (!profiler->events.count)
			errx(1, "%s has no events", profiler->name);
		events_switch(&profiler->events, false);
	}
	usleep(20000);
	cycles_per_ns =
		(double)(__builtin_ia32_rdtsc() - first_cycles) / (double)(now_ns() - first_ns);
	for (uint64_t end = now_ns() + (uint64_t)(strtod(argv[2], NULL) * 1e9); now_ns() < end;)
		take_turn(&profilers[next_random() % profiler_count]);
	for (struct profiler *each = profilers; each < profilers + profiler_count; each++) {
		size_t middle = each->gap_count / 2;

		qsort(each->gaps, each->gap_count, sizeof(*each->gaps), compare_gaps);
		printf("%s %zu %.0f\n", each->name, each->gap_count,
		       each->gaps[middle] / cycles_per_ns);
	}
	return 0;
}
