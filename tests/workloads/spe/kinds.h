/* The kinds of operation in tests/vm/spe_accesses.csv. */
#pragma once

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../vm/standin-spe/row.h"

#define MOST_KINDS 64

struct kind {
	struct spe_row row; /* with no PC and no address */
	unsigned int count;
	const char *op, *level;
};

/* Reads those of one core from standard input, or exits. Returns how many there are. */
static inline size_t read_kinds(const char *core, struct kind kinds[MOST_KINDS])
{
	size_t count = 0;

	for (char line[256]; fgets(line, sizeof(line), stdin) && count < MOST_KINDS;) {
		char *rest = line, *cells[9];

		for (int i = 0; i < 9; i++)
			cells[i] = strsep(&rest, ",\n");
		if (!cells[8] || strcmp(cells[1], core) != 0)
			continue;
		kinds[count++] = (struct kind){ { .kind = strtoul(cells[0], NULL, 0),
						  .subclass = strtoul(cells[2], NULL, 0),
						  .source = strtoul(cells[3], NULL, 0),
						  .events = strtoul(cells[4], NULL, 0),
						  .latency = strtoul(cells[5], NULL, 0) },
						strtoul(cells[6], NULL, 0),
						strdup(cells[7]),
						strdup(cells[8]) };
	}
	if (!count)
		errx(2, "the table on standard input has no core %s", core);
	return count;
}
