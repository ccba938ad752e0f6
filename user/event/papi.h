/* PAPI's presets for caches, TLBs, cycles and instructions. */
#pragma once

#include "sys/machine.h"

/*
 * A formula is event names with " + " or " - " between them. Formulas for different CPUs are
 * parted by "|", and the first whose events all exist is taken. NULL if the vendor has none.
 */
struct papi_preset {
	const char *name;
	const char *description;
	const char *intel;
	const char *amd;
	const char *arm;
	const char *power;
};

/* Up to one with no name. */
extern const struct papi_preset papi_presets[];

/* In any letter case; NULL if there is none. */
const struct papi_preset *papi_find(const char *name);
const char *papi_formulas(const struct papi_preset *preset, enum vendor vendor);
