/* What `make demo` draws: it makes a web server's log, sorts it, compresses it and checks it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define LINES 100000
#define LINE_BYTES 64
#define LOG_BYTES ((size_t)LINES * LINE_BYTES)
#define STEP static __attribute__((noinline))

static char text[LINES][LINE_BYTES];
static Bytef packed[2 * LOG_BYTES], unpacked[LOG_BYTES];

STEP void format_lines(void)
{
	for (int i = 0; i < LINES; i++)
		snprintf(text[i], LINE_BYTES, "10.0.%ld.%ld GET /products/%ld 200 %.3f\n",
			 random() % 256, random() % 256, random() % 5000, random() % 9000 / 1000.0);
}

STEP void swap_lines(int one, int other)
{
	char kept[LINE_BYTES];

	memcpy(kept, text[one], LINE_BYTES);
	memcpy(text[one], text[other], LINE_BYTES);
	memcpy(text[other], kept, LINE_BYTES);
}

STEP void sift_down(int parent, int count)
{
	for (int child; (child = 2 * parent + 1) < count; parent = child) {
		child += child + 1 < count && strcmp(text[child], text[child + 1]) < 0;
		if (strcmp(text[parent], text[child]) >= 0)
			return;
		swap_lines(parent, child);
	}
}

STEP void sort_lines(void)
{
	for (int parent = LINES / 2; parent-- > 0;)
		sift_down(parent, LINES);
	for (int count = LINES - 1; count > 0; count--) {
		swap_lines(0, count);
		sift_down(0, count);
	}
}

STEP uLong compress_log(void)
{
	uLong size = sizeof(packed);

	if (compress2(packed, &size, (Bytef *)text, LOG_BYTES, 4) != Z_OK)
		abort();
	return size;
}

STEP void check_archive(uLong packed_size)
{
	uLong size = LOG_BYTES;

	if (uncompress(unpacked, &size, packed, packed_size) != Z_OK ||
	    memcmp(unpacked, text, LOG_BYTES) != 0)
		abort();
}

int main(int argc, char **argv)
{
	for (long days = argc > 1 ? strtol(argv[1], NULL, 10) : 1; days > 0; days--) {
		format_lines();
		sort_lines();
		check_archive(compress_log());
	}
	return 0;
}
