/*
 * churn SECONDS PER_SECOND NEW_EVERY: starts processes at that rate, one at a time, for SECONDS.
 * Each uses 2 ms of CPU time in brief_work(), some through generated code. Every NEW_EVERYth is a
 * binary never seen before: a copy of this one in the current folder, deleted when it has run.
 * It prints how many it started, and fails if any of them did.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WORK_SECONDS 0.002
#define HEAP_BYTES (256 << 10)
#define GENERATED_EVERY 7

static double seconds_of(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

/* Not static, or the compiler would rename it. */
__attribute__((noinline)) void brief_work(void)
{
	volatile char *heap = calloc(1, HEAP_BYTES);
	double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + WORK_SECONDS;

	while (seconds_of(CLOCK_THREAD_CPUTIME_ID) < end)
		for (int i = 0; i < HEAP_BYTES; i += 8)
			heap[i]++;
	free((void *)heap);
}

static void call_through_generated_code(void (*function)(void))
{
	/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
	static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	((void (*)(void (*)(void)))memcpy(page, code, sizeof(code)))(function);
}

static void copy_self(const char *path)
{
	int from = open("/proc/self/exe", O_RDONLY);
	int to = open(path, O_WRONLY | O_CREAT | O_EXCL, 0700);

	if (from < 0 || to < 0 || sendfile(to, from, NULL, 1 << 30) <= 0)
		err(1, "%s", path);
	close(from);
	close(to);
}

static void run(const char *path)
{
	pid_t pid = fork();
	int status;

	if (pid == 0) {
		execl(path, "churn", NULL);
		err(127, "%s", path);
	}
	if (pid < 0 || waitpid(pid, &status, 0) != pid || status != 0)
		errx(1, "%s failed", path);
}

static void run_new_binary(long number)
{
	char path[64];

	snprintf(path, sizeof(path), "./new-%d-%ld", getpid(), number);
	copy_self(path);
	run(path);
	unlink(path);
}

static void churn(double seconds, double per_second, long new_every)
{
	double end = seconds_of(CLOCK_MONOTONIC) + seconds;
	long started = 0;

	for (double now; (now = seconds_of(CLOCK_MONOTONIC)) < end; started++) {
		if (started % new_every == 0)
			run_new_binary(started);
		else
			run("/proc/self/exe");

		/* Lost time is not made up, so the rate never exceeds the one asked for. */
		double early_seconds = now + 1 / per_second - seconds_of(CLOCK_MONOTONIC);

		if (early_seconds > 0)
			usleep(early_seconds * 1e6);
	}
	printf("%ld\n", started);
}

int main(int argc, char **argv)
{
	if (argc == 4)
		churn(strtod(argv[1], NULL), strtod(argv[2], NULL), strtol(argv[3], NULL, 10));
	else if (getpid() % GENERATED_EVERY == 0)
		call_through_generated_code(brief_work);
	else
		brief_work();
	return 0;
}
