/* What people are often misled by: events that do not count what their names promise. */
#pragma once

#include "event/catalog.h"

/* A phrase on what the event really counts, or NULL if it holds no surprise. */
const char *advice_caveat(const struct catalog *catalog, const struct event *event);

/* A new phrase, "; the nearest event is ...", for a generic or sysfs name; or NULL. */
char *advice_nearest(struct catalog *catalog, const char *name);
/* Adds that phrase to the error of an event that failed to open. It keeps errno. */
void advice_extend(struct catalog *catalog, const struct event *event, GError **error);

/* Whether it is Intel's load latency event, under any name. */
bool advice_is_load_latency(const struct catalog *catalog, const struct event *event);
/* A new phrase on why counting the event would give no true figure, and what to count; or NULL. */
char *advice_against_counting(struct catalog *catalog, const struct event *event);
/* The IBS PMU, if a precise sample of the event would come from there. */
const struct pmu *advice_ibs_for(const struct event *event, bool *counts_ops);
