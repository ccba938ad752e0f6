/*
 * known_counts THREADS [GO_FIFO DONE_FIFO]: events in numbers that are known beforehand.
 *
 * Thread N, named "worker N", takes N * 2,000 page faults in user code and 1,000 in the kernel,
 * writes 500 times to the address 0x10000000, sleeps 200 times and uses 0.1 s of CPU. With the
 * FIFOs, it waits for the first to open, starts the threads, opens the second, and then stays.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096L
#define MOST_THREADS 8

static volatile int *const watched = (int *)0x10000000;

static char *fresh_pages(long count)
{
	char *pages = mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	if (pages == MAP_FAILED)
		abort();
	madvise(pages, count * PAGE, MADV_NOHUGEPAGE);
	return pages;
}

static void *work(void *argument)
{
	long number = (long)argument;
	volatile char *own = fresh_pages(number * 2000);
	char *kernels = fresh_pages(1000);
	int zero = open("/dev/zero", O_RDONLY);
	struct timespec used;
	char name[16];

	snprintf(name, sizeof(name), "worker %c", (char)('0' + number));
	pthread_setname_np(pthread_self(), name);
	for (long i = 0; i < number * 2000; i++)
		own[i * PAGE] = 1;
	for (long i = 0; i < 1000; i++)
		if (read(zero, kernels + i * PAGE, 1) != 1)
			abort();
	for (int i = 0; i < 500; i++)
		*watched = i;
	for (int i = 0; i < 200; i++)
		usleep(100);
	do
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	while (!used.tv_sec && used.tv_nsec < 100000000);
	return NULL;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	pthread_t threads[MOST_THREADS];

	if (count > MOST_THREADS ||
	    mmap((void *)watched, PAGE, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE, -1,
		 0) == MAP_FAILED)
		return 2;
	if (argc > 3)
		close(open(argv[2], O_RDONLY));
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, (void *)(i + 1));
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	if (argc > 3) {
		close(open(argv[3], O_WRONLY));
		pause();
	}
	return 0;
}
