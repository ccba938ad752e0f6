/* The options that stat, list and doctor share. */
#pragma once

#include "cli/options.h"
#include "event/catalog.h"

struct naming_options {
	const char *model;
	const char *event_list;
};

/* --model --event-list. Input: a zeroed struct naming_options. */
extern const struct argp naming_argp;
/* -o -f, for results that are no profile. Input: as for output_argp. */
extern const struct argp records_argp;

struct catalog *naming_options_catalog(const struct naming_options *options, GError **error);
struct outputs *records_options_open(const struct output_request *request, GError **error);
