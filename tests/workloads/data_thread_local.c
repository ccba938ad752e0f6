/* Takes 150 page faults in a large thread-local array in each of two threads. */
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef PAGE
#define PAGE 4096L /* or more, as the machine's may be */
#endif

static __thread _Alignas(PAGE) char scratch[64 * PAGE];
static _Alignas(PAGE) char untouched[PAGE];

static void *work(void *unused)
{
	for (int i = 0; i < 150; i++) {
		char *page = scratch + i % 64 * PAGE;

		madvise(page, PAGE, MADV_DONTNEED);
		*(volatile char *)page = 1;
	}
	return NULL;
}

int main(void)
{
	pthread_t thread;

	/* A profiler gets a sample in this file, and a moment to read it. */
	*(volatile char *)untouched = 1;
	sleep(1);
	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
	work(NULL);
	return 0;
}
