/* Files of any format that we read, as one profile. input.c has the table of formats. */
#pragma once

#include "input/formats/reader.h"

/*
 * Reads, filters and merges the paths, up to a NULL. "-" is standard input. A folder stands for its
 * *.pb.gz files, and PATH@SINCE..UNTIL for what is of that time.
 */
struct profile *input_read(const char *const *paths, const struct input_options *options,
			   GError **error);
/*
 * The same, but stacks and memory may both be there, each in its place of `profiles`, and an
 * agent's folder brings its memory profiles too. The caller frees them, also on failure.
 */
bool input_read_each(const char *const *paths, const struct input_options *options,
		     struct profile *profiles[PROFILE_KINDS], GError **error);
/* One file of any format, unfiltered. Takes over the stream. */
struct profile *input_read_stream(FILE *file, const char *path, const struct input_options *options,
				  GError **error);
