/* perf's names for the events that the kernel maps to each CPU, and for its own events. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#define CACHE_CONFIG(cache, op, result)                                                            \
	(PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##op << 8 |                          \
	 PERF_COUNT_HW_CACHE_RESULT_##result << 16)

/* Sets the type and the config, for a name in any letter case. */
bool generic_find(const char *name, struct perf_event_attr *attr);

typedef void generic_visitor(const char *name, const char *description, void *context);
/* Visits each event once, under its usual name. */
void generic_visit(generic_visitor *visit, void *context);
/* A new string with the usual name of a hardware or software event; NULL for any other. */
char *generic_name(const struct perf_event_attr *attr);
