/*
 * waits SHAPE MILLISECONDS [COUNT [DEPTH]]: threads that wait in known ways. It prints "ready" once
 * they are there. At its end each thread prints lines "THREAD WHAT NANOSECONDS", by its own clock
 * and the kernel's schedstat: the time in each function that it calls, and "elapsed", "running" and
 * "queued".
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
/* Keeps a call from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")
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

static long deadline_ns;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int requests[2], replies[2], file, request_depth;

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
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
	usleep(6000);
	STAY();
}

FRAME static void compute(void)
{
	for (long end = now_ns() + 4 * MS; now_ns() < end;)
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
	usleep(15000);
	pthread_mutex_unlock(&lock);
	usleep(1000);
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
			usleep(delay_ms * 1000);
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
	static long count, slow_ns;
	long start = now_ns();
	bool is_slow = ++count % 200 == 0;

	(is_slow ? slow_request : quick_request)();
	slow_ns += is_slow ? now_ns() - start : 0;
	if (now_ns() >= deadline_ns)
		printf("twins slow_request %ld\n", slow_ns);
}

FRAME static void *sleep_for_ever(void *unused)
{
	prctl(PR_SET_NAME, "idle");
	pause();
	return NULL;
}

static void read_schedstat(long *running, long *queued)
{
	char text[128] = "", *rest;
	int fd = open("/proc/thread-self/schedstat", O_RDONLY);

	/* This brings the kernel's sum of running time up to date. */
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){});
	check(read(fd, text, sizeof(text) - 1) > 0);
	close(fd);
	*running = strtol(text, &rest, 10);
	*queued = strtol(rest, NULL, 10);
}

struct player {
	const struct role *role;
	long born_ns;
	char name[16];
	pthread_t thread;
};

FRAME static void *play(void *context)
{
	struct player *player = context;
	const struct step *steps = player->role->steps;
	long spent_ns[MAX_STEPS] = {}, running, queued, rounds = 0;

	prctl(PR_SET_NAME, player->name);
	for (long now = now_ns(); now < deadline_ns; rounds++) {
		for (int i = 0; steps[i].run; i++) {
			long start = now;

			steps[i].run();
			now = now_ns();
			spent_ns[i] += now - start;
		}
	}
	for (int i = 0; steps[i].run; i++)
		printf("%s %s %ld\n", player->name, steps[i].name, spent_ns[i]);
	read_schedstat(&running, &queued);
	printf("%1$s elapsed %2$ld\n%1$s running %3$ld\n%1$s queued %4$ld\n%1$s rounds %5$ld\n",
	       player->name, now_ns() - player->born_ns, running, queued, rounds);
	return NULL;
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
	pthread_attr_setstacksize(&attributes, 65536);
	check(pthread_create(thread, &attributes, run, context) == 0);
}

static void start_player(struct player *player, const char *role, int number)
{
	for (player->role = roles; strcmp(player->role->name, role) != 0; player->role++)
		check(player->role + 1 < roles + sizeof(roles) / sizeof(*roles));
	snprintf(player->name, sizeof(player->name), "%.9s%.0d", role, number % 1000);
	player->born_ns = now_ns();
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
	for (int i = 0; i < started; i++)
		pthread_join(players[i].thread, NULL);
	if (!started)
		usleep((deadline_ns - now_ns()) / 1000);
	return 0;
}
