/* Intel's events that count one kind of access, or one level. Their samples often do not say so. */
#pragma once

#include "data_source.h"

/*
 * The name may be Intel's, perf's or libpfm4's spelling, or NULL. `config` is the raw code, or 0.
 * Atom cores and E-cores give most unit masks other meanings than the big cores do, and from one
 * model to the next, so there only a name gives those levels.
 */
struct access_rule intel_access_rule(const char *name, uint64_t config, bool small_core);
