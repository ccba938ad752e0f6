/* The same as fuzz_hotspot.c, with arm64's walk in the place of this machine's. */

/* What a word of the input may stand for beside numbers: pairs of instructions. */
#define INSTRUCTIONS                                                                               \
	0x910003fda9bf7bfd, 0xa8c17bfd910003bf, 0xd65f03c0927cee9f, 0xa9027bfdd100c3ff,            \
		0x9100c3ffa9427bfd, 0xa90437ff910143fd, 0x910003f494000010, 0x54ffffa1eb0803ff

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "runtimes/hotspot/walk.c"

#include "fuzz_hotspot.c"
/* NOLINTEND(bugprone-suspicious-include) */
