/* Takes 150 page faults in a large thread-local array in each of two threads. */
#include <pthread.h>
#include <sys/mman.h>

#define PAGE 4096L

static __thread _Alignas(PAGE) char scratch[64 * PAGE];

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

	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
	work(NULL);
	return 0;
}
