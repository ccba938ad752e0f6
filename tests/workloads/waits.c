/*
 * waits SHAPE MILLISECONDS [COUNT [DEPTH]]: threads that wait in known ways. It prints "ready" once
 * they are there, and at its end lines "THREAD WHAT NANOSECONDS", by each thread's own clock and
 * the kernel's schedstat: the time in each function that it calls, the part of that off its CPU as
 * "FUNCTION-off-cpu", and "elapsed", "running" and "queued". A thread has its name for just that
 * time. WAITS_SCALE=N makes each step N times as long.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "frames.h"

#define MS 1000000L
#define MAX_STEPS 5

struct step {
	const char *name;
	void (*run)(void);
};

/* A thread, which takes its steps in turn until the time is up. */
struct role {
	const char *name;
	struct step steps[MAX_STEPS + 1];
};

static long deadline_ns, scale, slow_turns_ns;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int requests[2], replies[2], file, request_depth;

static long read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static long now_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

static void check(bool condition)
{
	if (!condition) {
		perror("waits");
		exit(1);
	}
}

FRAME static void nap(void)
{
	usleep(6000 * scale);
	STAY();
}

FRAME static void compute(void)
{
	for (long end = now_ns() + 4 * MS * scale; now_ns() < end;)
		for (volatile int i = 0; i < 5000; i++)
			continue;
}

FRAME static void take_lock(void)
{
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	STAY();
}

FRAME static void hold_lock(void)
{
	pthread_mutex_lock(&lock);
	usleep(15000 * scale);
	pthread_mutex_unlock(&lock);
	usleep(1000 * scale);
	STAY();
}

FRAME static void save_file(void)
{
	check(pwrite(file, "x", 1, 0) == 1 && fsync(file) == 0);
}

/* The server sleeps for so many milliseconds before it replies. */
FRAME static void ask(char delay_ms)
{
	check(write(requests[1], &delay_ms, 1) == 1 && read(replies[0], &delay_ms, 1) == 1);
}

FRAME static void *serve(void *unused)
{
	prctl(PR_SET_NAME, "server");
	for (char delay_ms; read(requests[0], &delay_ms, 1) == 1;) {
		if (delay_ms)
			usleep(delay_ms * scale * 1000);
		check(write(replies[1], &delay_ms, 1) == 1);
	}
	return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
FRAME static void ask_from_depth(int depth, char delay_ms)
{
	if (depth)
		ask_from_depth(depth - 1, delay_ms);
	else
		ask(delay_ms);
	STAY();
}

/* These two wait with the same registers, at the same depth. */
FRAME static void slow_request(void)
{
	ask_from_depth(request_depth, 8);
	STAY();
}

FRAME static void quick_request(void)
{
	ask_from_depth(request_depth, 0);
	STAY();
}

FRAME static void requests_in_turn(void)
{
	static long count;
	long start = now_ns();
	bool is_slow = ++count % 200 == 0;

	(is_slow ? slow_request : quick_request)();
	slow_turns_ns += is_slow ? now_ns() - start : 0;
}

FRAME static void *sleep_for_ever(void *unused)
{
	prctl(PR_SET_NAME, "idle");
	pause();
	return NULL;
}

struct times {
	long elapsed, running, queued;
};

static struct times read_times(int schedstat)
{
	struct times times = { .running = read_clock(CLOCK_THREAD_CPUTIME_ID) };
	char text[128] = "";

	check(pread(schedstat, text, sizeof(text) - 1, 0) > 0);
	times.elapsed = now_ns();
	times.queued = strtol(text + strcspn(text, " "), NULL, 10);
	return times;
}

struct player {
	const struct role *role;
	char name[16];
	pthread_t thread;
	long rounds;
	struct times in_step[MAX_STEPS], first, last;
};

FRAME static void *play(void *context)
{
	struct player *player = context;
	const struct step *steps = player->role->steps;
	int schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
	struct times now = player->first = read_times(schedstat);

	prctl(PR_SET_NAME, player->name);
	for (; now.elapsed < deadline_ns; player->rounds++) {
		for (int i = 0; steps[i].run; i++) {
			struct times start = now;

			steps[i].run();
			now.elapsed = now_ns();
			/* This clock is a system call, which would slow the roles of one step. */
			if (steps[1].run)
				now.running = read_clock(CLOCK_THREAD_CPUTIME_ID);
			player->in_step[i].elapsed += now.elapsed - start.elapsed;
			player->in_step[i].running += now.running - start.running;
		}
	}
	player->last = read_times(schedstat);
	prctl(PR_SET_NAME, "done");
	return NULL;
}

static void print_times(const struct player *player)
{
	const struct step *steps = player->role->steps;
	const struct times *first = &player->first, *last = &player->last;

	for (int i = 0; steps[i].run; i++) {
		const struct times *times = &player->in_step[i];

		printf("%s %s %ld\n", player->name, steps[i].name, times->elapsed);
		if (steps[1].run)
			printf("%s %s-off-cpu %ld\n", player->name, steps[i].name,
			       times->elapsed - times->running);
	}
	printf("%1$s elapsed %2$ld\n%1$s running %3$ld\n%1$s queued %4$ld\n%1$s rounds %5$ld\n",
	       player->name, last->elapsed - first->elapsed, last->running - first->running,
	       last->queued - first->queued, player->rounds);
}

#define STEP(function)                                                                             \
	{                                                                                          \
#function, function                                                                \
	}

static const struct role roles[] = {
	{ "mixed",
	  { STEP(nap), STEP(take_lock), STEP(slow_request), STEP(save_file), STEP(compute) } },
	{ "holder", { STEP(hold_lock) } },
	{ "twins", { STEP(requests_in_turn) } },
	{ "busy", { STEP(compute) } },
	{ "ping-pong", { STEP(quick_request) } },
};

static void start(void *(*run)(void *), void *context, pthread_t *thread)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, MAX(65536, PTHREAD_STACK_MIN));
	check(pthread_create(thread, &attributes, run, context) == 0);
}

static void start_player(struct player *player, const char *role, int number)
{
	for (player->role = roles; strcmp(player->role->name, role) != 0; player->role++)
		check(player->role + 1 < roles + sizeof(roles) / sizeof(*roles));
	snprintf(player->name, sizeof(player->name), "%.9s%.0d", role, number % 1000);
	start(play, player, &player->thread);
}

/* The shape "idle" is COUNT threads that never wake. Any other is COUNT threads in that role. */
int main(int argc, char **argv)
{
	static struct player players[64];
	int count = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 1, started = 0;
	pthread_t thread;

	check(argc > 2 && pipe(requests) == 0 && pipe(replies) == 0);
	request_depth = argc > 4 ? (int)strtol(argv[4], NULL, 10) : 0;
	scale = strtol(getenv("WAITS_SCALE") ?: "1", NULL, 10);
	file = open(".", O_TMPFILE | O_RDWR, 0600);
	deadline_ns = now_ns() + strtol(argv[2], NULL, 10) * MS;
	start(serve, NULL, &thread);
	for (int i = 0; i < count; i++) {
		if (strcmp(argv[1], "idle") == 0)
			start(sleep_for_ever, NULL, &thread);
		else if (started < 63)
			start_player(&players[started++], argv[1], count > 1 ? i + 1 : 0);
	}
	if (strcmp(argv[1], "mixed") == 0)
		start_player(&players[started++], "holder", 0);
	puts("ready");
	fflush(stdout);
	for (int i = 0; i < started; i++) {
		pthread_join(players[i].thread, NULL);
		print_times(&players[i]);
	}
	if (slow_turns_ns)
		printf("twins slow_request %ld\n", slow_turns_ns);
	if (!started)
		usleep((deadline_ns - now_ns()) / 1000);
	return 0;
}
