/* What the outputs of a run will show. A source may leave out the rest, and is cheaper for it. */
#pragma once

#include "level.h"

struct detail {
	bool callers;		/* whole stacks, not just the sampled instruction */
	bool cpus;		/* the CPU and its node */
	bool objects;		/* which data object an address is in */
	bool fields;		/* and which field of it */
	bool listings;		/* disassembly, source text and struct layouts */
	bool findings;		/* how loops walk their data, and struct layouts */
	enum grain grain;	/* of data addresses */
	enum grain shown_grain; /* the same, for a source that has no levels, and so no findings */
	bool times;		/* the interval of each sample */
	bool branches;		/* branch records */
};
