/* Does a little of many things, in its own code and the C library's, to be stepped through. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL __attribute__((noinline))
#define COUNT 32
#define TAG (0x5aUL << 56)

struct item {
	struct item *next;
	int64_t key;
	int16_t small[4];
};

static struct item items[COUNT];
static int32_t places[COUNT];
static int8_t offsets[COUNT];
static double weights[COUNT];
static __thread uint64_t per_thread[COUNT];
static uint64_t counters[2];

static KERNEL void fill(int count)
{
	for (int i = 0; i < count; i++) {
		items[i] =
			(struct item){ i ? &items[i - 1] : NULL, i * 7919 % 101, { 1, 2, 3, 0 } };
		places[i] = i * 13 % count;
		offsets[i] = (int8_t)(i % 7 - 3);
		weights[i] = i / 3.0;
	}
}

static KERNEL int64_t walk(const struct item *item)
{
	int64_t sum = 0;

	for (; item; item = item->next)
		sum += item->key & 4 ? item->small[item->key % 4]
		       : item->next  ? item->next->key
				     : 0;
	return sum;
}

static KERNEL int64_t look_up(const int32_t *order, int count)
{
	int64_t sum = 0;

	for (int i = 0; i < count; i++) {
		uint32_t hash = (uint32_t)sum * 2654435761U;

		sum += items[order[order[i]]].key + order[count / 2 + offsets[i]];
		sum += (int64_t)weights[hash >> 9 & (COUNT - 1)] +
		       (int64_t)per_thread[hash >> 27]++;
	}
	return sum;
}

static KERNEL void contend(uint64_t *words)
{
	uint64_t expected = 1;

	__atomic_fetch_add(words, 1, __ATOMIC_SEQ_CST);
	__atomic_compare_exchange_n(words, &expected, 5, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
	__atomic_store_n(words + 1, __atomic_exchange_n(words, 2, __ATOMIC_RELEASE),
			 __ATOMIC_RELEASE);
}

static int compare(const void *one, const void *other)
{
	return *(const int32_t *)one - *(const int32_t *)other;
}

int main(int argc, char **argv)
{
	int count = COUNT + 1 - argc;
	char text[600] = {}, *copy;

	fill(count);
	contend(counters + argc - 1);
	snprintf(text, sizeof(text), "%ld %ld %.3f", walk(&items[count - 1]),
		 look_up((const int32_t *)((uintptr_t)places | TAG), count), weights[count - 1]);
	qsort(places, count, sizeof(*places), compare);
	copy = strdup(text);
	if (!copy)
		abort();
	count = strtod(strrchr(copy, ' '), NULL) < 10;
	free(copy);
	return count;
}
