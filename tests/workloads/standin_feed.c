/*
 * standin_feed [-b | -k] [-g] ROWS.csv: has the stand-in PMU report these accesses once each, as
 * this process's, and exits when it has. With -k their interrupts land in the kernel. With -b it
 * exits at once, and they repeat in whatever runs. With -g they are a KVM guest's.
 *
 * After a header, each line is: anything,ip,address,data_src,weight
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../vm/standin/feed.h"

static struct standin_row rows[1 << 18];

static uint32_t read_rows(const char *path, int in_guest)
{
	FILE *file = fopen(path, "r");
	uint32_t count = 0;
	char line[256];

	if (!file || !fgets(line, sizeof(line), file))
		err(1, "cannot read %s", path);
	for (; fgets(line, sizeof(line), file); count++) {
		struct standin_row row = { .in_guest = in_guest };

		if (count == sizeof(rows) / sizeof(*rows) ||
		    sscanf(line, "%*[^,],%llx,%llx,%llx,%llu", &row.ip, &row.address, &row.data_src,
			   &row.weight) != 4)
			errx(1, "%s: cannot take row %u", path, count + 1);
		rows[count] = row;
	}
	fclose(file);
	return count;
}

static __attribute__((noinline)) void spin_until_fed(enum standin_mode mode, volatile int *done)
{
	while (!*done)
		if (mode == STANDIN_IN_KERNEL)
			getppid();
}

int main(int argc, char **argv)
{
	enum standin_mode mode = STANDIN_IN_USER;
	static volatile int done;
	int option, fd, in_guest = 0;

	while ((option = getopt(argc, argv, "bgk")) != -1) {
		if (option == '?')
			return 2;
		if (option == 'g')
			in_guest = 1;
		else
			mode = option == 'b' ? STANDIN_BACKGROUND : STANDIN_IN_KERNEL;
	}
	if (optind != argc - 1)
		errx(2, "usage: standin_feed [-b | -k] [-g] ROWS.csv");

	/* The stand-in cannot write to a page that was only ever read. */
	done = 0;
	fd = standin_feed(rows, read_rows(argv[optind], in_guest), mode, &done);
	if (mode != STANDIN_BACKGROUND)
		spin_until_fed(mode, &done);
	return close(fd);
}
