/*
 * hot_cold joined|split STEPS: moves particles, and now and then reads all their labels. With
 * `split`, the labels lie in an array of their own, so that the moves touch less memory.
 */
#include <stdlib.h>
#include <string.h>

#define PARTICLES (1L << 20)
#define STEPS_FOR_A_CENSUS 10

struct motion {
	long position;
	long speed;
};

struct label {
	long kind;
	char name[40];
};

struct particle {
	struct motion motion;
	struct label label;
};

static void move(struct motion *motion)
{
	motion->speed += 1 - (motion->position >> 8);
	motion->position += motion->speed;
}

/* The two arrays of a layout, which may be the same. */
struct layout {
	char *motions;
	size_t motion_stride;
	char *labels;
	size_t label_stride;
};

static __attribute__((noinline)) void move_all(struct layout layout)
{
	for (long i = 0; i < PARTICLES; i++)
		move((struct motion *)(layout.motions + i * layout.motion_stride));
}

static __attribute__((noinline)) long take_census(struct layout layout)
{
	long sum = 0;

	for (long i = 0; i < PARTICLES; i++)
		sum += ++((struct label *)(layout.labels + i * layout.label_stride))->kind;
	return sum;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	char *all = calloc(PARTICLES, sizeof(struct particle));
	long sum = 0;

	if (!all)
		return 1;

	struct layout joined = { all, sizeof(struct particle), all + sizeof(struct motion),
				 sizeof(struct particle) };
	struct layout split = { all, sizeof(struct motion), all + PARTICLES * sizeof(struct motion),
				sizeof(struct label) };
	struct layout layout = strcmp(argv[1], "split") == 0 ? split : joined;

	for (long step = strtol(argv[2], NULL, 10); step > 0; step--) {
		move_all(layout);
		if (step % STEPS_FOR_A_CENSUS == 0)
			sum += take_census(layout);
	}
	free(all);
	return sum == 0;
}
