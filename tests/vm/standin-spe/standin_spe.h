/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* A stand-in for Arm's SPE and its driver. See docs/spe.md. */
#ifndef STANDIN_SPE_H
#define STANDIN_SPE_H

#include <linux/atomic.h>

#include "row.h"

enum outcome {
	NOT_WATCHED, /* no event is profiling on this CPU */
	NOT_RECORDED,
	RECORDED,
};

/* What the buffers were flagged with. */
extern atomic_t truncations, partial_records, collisions;

/* With interrupts off. */
enum outcome spe_sample(const struct spe_row *row);
int spe_pmu_register(void);
void spe_pmu_unregister(void);

#endif
