/* What there is to know about events, for `hotmap list`. */
#pragma once

#include "event/catalog.h"

struct event_facts {
	char *name;
	char *origin;
	char *encoding;
	char *description;
	char *problem; /* why it does not work here; NULL if it does, or if another CPU was named */
	bool can_be_precise;
	bool gives_address;
};

/*
 * An array that owns its struct event_facts. The pattern is part of a name or a glob, else an event
 * or a raw code to find the names of, else part of a description. NULL gives every event.
 */
GPtrArray *reference_find(struct catalog *catalog, const char *pattern, GError **error);
