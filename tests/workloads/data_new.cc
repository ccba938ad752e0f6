// Takes page faults in blocks from C++'s new and containers, and catches a new that fails.
#include <cstdint>
#include <new>
#include <sys/mman.h>
#include <vector>

#define PAGE 4096L
#define ALONE __attribute__((noinline))

struct Widget {
	char bytes[3 * PAGE];
};

static ALONE void fault_in(void *block, int count)
{
	char *page = (char *)block + PAGE - (uintptr_t)block % PAGE;

	while (count--) {
		madvise(page, PAGE, MADV_DONTNEED);
		*(volatile char *)page = 1;
	}
}

static ALONE void by_new()
{
	fault_in(new Widget, 100);
}

static ALONE void by_vector(long size)
{
	std::vector<char> bytes;

	bytes.reserve(size);
	fault_in(bytes.data(), 200);
}

int main(int argc, char **)
{
	by_new();
	by_vector(3 * PAGE * argc);
	try {
		fault_in(new char[(1L << 60) + argc], 1);
	} catch (const std::bad_alloc &) {
		return 0;
	}
	return 1;
}
