/* Functions that each touch known fields. tests/unit/mem/test_fields.c lists them. */
#include <stddef.h>

#define KEPT __attribute__((noinline, used))
#ifdef __aarch64__
#define SAVED_REGISTER "x19"
#else
#define SAVED_REGISTER "rbx"
#endif

struct node {
	long key;
	struct node *next;
	struct {
		int x, y;
	} at;
	char name[40];
	struct owner *owner;
};

struct owner {
	char flag;
	long id;
	int *scores;
	union {
		long whole;
		double real;
	};
	unsigned int low : 4, high : 4;
	struct node inner[2];
	short tail[];
};

typedef struct {
	long key, value, spare;
} entry;

struct link {
	struct link *next;
};

struct item {
	long before;
	struct link link;
};

entry table[1000];
struct owner boss;
long grid[64][64];
__thread struct link thread_links[4];
__thread char thread_mark;

KEPT long walk_list(struct node *node)
{
	long sum = 0;

	for (; node; node = node->next)
		sum += node->key;
	return sum;
}

KEPT long follow_chain(struct node *node)
{
	return node->next->owner->id;
}

KEPT int read_nested(const struct node *node, long i)
{
	return node->at.y + node->name[i];
}

KEPT int read_scores(struct owner *owner, long i)
{
	return owner->scores[i];
}

KEPT long scan_array(entry *entries, long count)
{
	long sum = 0;

	for (long i = 0; i < count; i++)
		sum = sum * 3 + entries[i].value;
	return sum;
}

KEPT long index_table(long i)
{
	return table[i].value;
}

KEPT long scan_table(void)
{
	long sum = 0;

	for (long i = 0; i < 1000; i++)
		sum = sum * 3 + table[i].spare;
	return sum;
}

/* On arm64, gcc reaches both through one register. */
KEPT long read_neighbours(void)
{
	static volatile entry first, second;

	return first.value + second.spare;
}

KEPT long read_union(struct owner *owner)
{
	return owner->whole;
}

KEPT long read_tail(struct owner *owner, long i)
{
	return owner->tail[i];
}

KEPT long read_inner(struct owner *owner, long i)
{
	return owner->inner[i].key;
}

KEPT long read_container(struct link *link)
{
	return *(long *)((char *)link - offsetof(struct item, link));
}

KEPT long read_untyped(void *block)
{
	return ((long *)block)[2];
}

/* The cases are reached through a table, and the struct lies in the frame. */
KEPT long switch_in_frame(int choice)
{
	volatile entry local;

	__asm__ volatile("" : : "r"(&local) : SAVED_REGISTER, "memory");

	switch (choice) {
	case 0:
		local.key = 3;
		break;
	case 1:
		local.key = 7;
		break;
	case 2:
		local.spare = 11;
		break;
	case 3:
		local.spare = 13;
		break;
	case 4:
		local.key = 19;
		break;
	}
	return choice;
}

KEPT long *count_calls(void)
{
	static long calls[2];

	return calls;
}

int main(void)
{
	return 0;
}
