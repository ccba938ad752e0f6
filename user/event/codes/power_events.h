/*
 * What the raw codes of POWER8 and later mean. `family` is 8 for POWER8, and so on; for 0, no code
 * is known.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "data_source.h"

/* Whether it counts only instructions that the CPU marks at random, and follows to their end. */
static inline bool power_is_marked(uint64_t config)
{
	return config >> 8 & 1;
}

/* Whether just loads, stores or both are marked, so that its samples have an address. */
bool power_marks_accesses(uint64_t config);
struct access_rule power_access_rule(int family, uint64_t config);

/* Of the events that count the reloads of L1 by their source, PM_DATA_FROM_* and their twins. */
enum power_prefetches {
	POWER_NO_RELOAD_EVENT,
	POWER_DEMAND_ONLY,
	POWER_WITH_PREFETCHES,
	POWER_AS_OTHERS_ASK, /* it counts prefetches while another event does */
};

enum power_prefetches power_prefetches(int family, uint64_t config);
/* Turns POWER_AS_OTHERS_ASK into POWER_DEMAND_ONLY, and leaves any other code as it is. */
uint64_t power_qualify(int family, uint64_t config);

/* The name and the qualified code of each event that `mem` samples, by index; then NULL. */
const char *power_reload_event(int family, unsigned int index, uint64_t *config);
