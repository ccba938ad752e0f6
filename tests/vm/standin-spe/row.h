/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* One operation that a stand-in for Arm's SPE samples, and the record that a CPU would write. */
#ifndef STANDIN_SPE_ROW_H
#define STANDIN_SPE_ROW_H

#include <linux/types.h>

#define SPE_ROW_MOST_BYTES 64
#define SPE_ROW_NONE 0xffff

struct spe_row {
	__u64 pc, address;
	__u32 kind; /* only for the ledger */
	__u32 events;
	__u16 subclass; /* of an access: bit 0 for a store. SPE_ROW_NONE for a branch */
	__u16 source;	/* or SPE_ROW_NONE */
	__u16 latency;
	__u16 unused;
};

static inline __u8 *spe_put(__u8 *at, __u8 header, __u64 payload)
{
	int i, size = 1 << (header >> 4 & 3);

	*at++ = header;
	for (i = 0; i < size; i++)
		*at++ = payload >> 8 * i;
	return at;
}

/* Returns the size. A negative context and a time of 0 are left out. */
static inline int spe_encode(__u8 *bytes, const struct spe_row *row, __s64 context, __u64 ticks)
{
	/* Non-secure, and at EL0 or EL2. */
	__u64 level = (row->pc >> 63 ? 0xc0ULL : 0x80ULL) << 56, low = (1ULL << 56) - 1;
	__u8 *at = spe_put(bytes, 0xb0, level | (row->pc & low));

	if (context >= 0)
		at = spe_put(at, 0x65, context);
	if (row->subclass == SPE_ROW_NONE)
		at = spe_put(at, 0x4a, 1);
	else
		at = spe_put(at, 0x49, row->subclass);
	at = spe_put(at, row->events >> 16 ? 0x62 : 0x52, row->events);
	at = spe_put(at, 0x99, 3); /* until it issued */
	at = spe_put(at, 0x98, row->latency);
	*at++ = 0x21; /* a counter of the CPU's own, whose index needs a longer header */
	at = spe_put(at, 0x98, 999);
	if (row->subclass == SPE_ROW_NONE) {
		at = spe_put(at, 0xb1, level | ((row->pc + 8) & low));
	} else {
		/* With a tag. */
		at = spe_put(at, 0xb2, 0x0aULL << 56 | (row->address & low));
		at = spe_put(at, 0x9a, 1); /* until it was translated */
	}
	if (row->source != SPE_ROW_NONE)
		at = spe_put(at, 0x53, row->source);
	*at++ = 0;
	if (ticks)
		at = spe_put(at, 0x71, ticks);
	else
		*at++ = 1;
	return at - bytes;
}

#endif
