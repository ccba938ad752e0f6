/* What the readers refuse. docs/saved-profiles.md states these. */
#pragma once

#include "base/quantity.h"

#define INPUT_MOST_FRAMES 16384		    /* in one stack, inlined ones included */
#define INPUT_MOST_INLINED 512		    /* frames at one address */
#define INPUT_MOST_RECORD_BYTES (16 * MIB)  /* a line of text, or one part of a pprof file */
#define INPUT_MOST_PPROF_BYTES (1024 * MIB) /* uncompressed; it is held in memory */
/* Past the first bytes, gzip may expand by this much. Real profiles expand 3 to 100 times. */
#define INPUT_FREE_GZIP_BYTES (8 * MIB)
#define INPUT_MOST_GZIP_RATIO 400
