/* Files of any format that we read, as one profile. input.c has the table of formats. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "input/time_range.h"
#include "profile/detail.h"
#include "profile/filter.h"

/* A zeroed one reads everything. */
struct input_options {
	struct profile_filter filter;
	struct detail detail; /* what the outputs will show, for formats that hold raw samples */
	const char *symfs;    /* where such formats find their binaries */
	const char *kallsyms; /* and their kernel's symbols */
	struct time_range times;
	bool keep_windows; /* however many there are; else those of a long range are joined */
};

/*
 * Reads, filters and merges the paths, up to a NULL. "-" is standard input. A folder stands for its
 * *.pb.gz files, and FOLDER@SINCE..UNTIL for those of that time.
 */
struct profile *input_read(const char *const *paths, const struct input_options *options,
			   GError **error);
/* One file of any format, unfiltered. Takes over the stream. */
struct profile *input_read_stream(FILE *file, const char *path, const struct input_options *options,
				  GError **error);

/*
 * What each format implements. The stream is at its first byte. It is seekable, and has a
 * descriptor, only if it is an uncompressed regular file. The caller puts the path in front of
 * the error, and applies the filter.
 */
typedef struct profile *profile_reader(FILE *stream, const char *path,
				       const struct input_options *options, GError **error);

profile_reader folded_read;
profile_reader perfdata_read;
profile_reader pprof_read;

/* Whether a file's first bytes are those of the format. */
bool folded_recognises(const uint8_t *head, size_t size);
bool perfdata_recognises(const uint8_t *head, size_t size);
bool pprof_recognises(const uint8_t *head, size_t size);

/* For a format that has no accounting: all that was taken is there, and whole unless marked. */
void input_account_for_all(struct profile *profile);
