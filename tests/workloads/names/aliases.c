/* Functions with several names, as a C library has, and assembly without sizes. */
#include <string.h>

#include "spin.h"

static volatile unsigned long sink;

/* DWARF knows it only by this name. */
static __attribute__((noinline, used)) void __GI_fill(void)
{
	for (int i = 0; i < 1000000; i++)
		sink += i;
}

extern void __libc_fill(void) __attribute__((alias("__GI_fill")));
extern void fill(void) __attribute__((weak, alias("__GI_fill")));
static void f(void) __attribute__((used, alias("__GI_fill")));

__asm__(".pushsection .text\n"
	"unsized_label:\n"
	"	mov $1000000, %ecx\n"
	"1:	dec %ecx\n"
	"	jnz 1b\n"
	"	ret\n"
	".type with_labels, @function\n"
	"with_labels:\n"
	"	nop\n"
	"inner_label:\n"
	"	nop\n"
	"	ret\n"
	".size with_labels, . - with_labels\n"
	"	.skip 16, 0xcc\n"
	".popsection");
void unsized_label(void);

int main(int argc, char **argv)
{
	size_t (*volatile length)(const char *) = strlen;

	while (has_time_left(argv)) {
		fill();
		unsized_label();
		for (int i = 0; i < 200000; i++)
			sink += strlen(argv[sink & 1]) + length("");
	}
	return 0;
}
