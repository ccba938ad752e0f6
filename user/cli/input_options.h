/* The options of the commands that read files. */
#pragma once

#include "cli/command.h"
#include "input/input.h"
#include "output/output.h"

struct input_request {
	struct input_options options;
	GPtrArray *paths;	/* ends in NULL once the arguments are parsed */
	GPtrArray *debug_files; /* likewise */
};

/* The files, and -p -t -G -e --op --focus --ignore. Input: an initialised struct input_request. */
extern const struct argp input_argp;

void input_request_init(struct input_request *request);
/* Also says which of the options for naming were of no use. */
void input_request_deinit(struct input_request *request);
/* Refuses to write over an input. `stats_path` may be NULL. */
bool input_request_check(const struct input_request *request, const struct output_request *output,
			 const char *stats_path, GError **error);
