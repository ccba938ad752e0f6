/* The kernel's tracepoints, as tracefs names them. */
#pragma once

#include "sys/machine.h"

/* The id of "GROUP:NAME", or -1 with errno set: to ENOENT if there is no such tracepoint. */
int64_t tracefs_id(const struct machine *machine, const char *name);
/* A new array of every "GROUP:NAME"; empty if tracefs cannot be read. */
GPtrArray *tracefs_names(const struct machine *machine);
