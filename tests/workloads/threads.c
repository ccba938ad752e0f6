/*
 * threads FILE COUNT SECONDS: starts a thread "early", which waits for FILE to appear, as the main
 * thread does. That then starts COUNT threads "late". Each thread uses SECONDS of CPU time.
 */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static const char *signal_file;
static double seconds;
static pthread_barrier_t all_started;

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void wait_for_file(void)
{
	while (access(signal_file, F_OK) != 0)
		usleep(10000);
}

static void *work(void *name)
{
	pthread_setname_np(pthread_self(), name);
	wait_for_file();
	pthread_barrier_wait(&all_started);
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		for (volatile int i = 0; i < 20000; i++)
			;
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	long count = strtol(argv[2], NULL, 10) + 1;
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small_stack;

	signal_file = argv[1];
	seconds = strtod(argv[3], NULL);
	pthread_attr_init(&small_stack);
	pthread_attr_setstacksize(&small_stack, 64UL * 1024);
	pthread_barrier_init(&all_started, NULL, count);
	for (long i = 0; i < count; i++) {
		if (pthread_create(&threads[i], &small_stack, work, i ? "late" : "early") != 0)
			return 1;
		wait_for_file();
	}
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
