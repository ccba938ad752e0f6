/* What a reader of one input format implements. input/input.c has the table of them. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "profile/detail.h"
#include "profile/filter.h"
#include "profile/time_range.h"

struct later_names;

/* A zeroed one reads everything. */
struct input_options {
	struct profile_filter filter;
	struct detail detail; /* what the outputs will show, for formats that hold raw samples */
	const char *symfs;    /* where such formats find their binaries */
	const char *kallsyms; /* and their kernel's symbols */
	struct later_names *names; /* for frames that a file leaves unnamed */
	bool has_debug_files;	   /* so a binary that is not found may yet be named */
	struct time_range times;
	bool keep_windows;   /* however many there are; else those of a long range are joined */
	bool shows_timeline; /* those are joined only into as many as a page can show */
	bool ignores_times;  /* no output shows when a sample was taken, so equal ones are summed */
};

/*
 * What each format implements. The stream is at its first byte. It is seekable, and has a
 * descriptor, only if it is an uncompressed regular file. The caller puts the path in front of
 * the error, and applies the filter.
 */
typedef struct profile *profile_reader(FILE *stream, const char *path,
				       const struct input_options *options, GError **error);

profile_reader folded_read;
profile_reader pprof_read;

/* Whether a file's first bytes are those of the format. */
bool folded_recognises(const uint8_t *head, size_t size);
bool pprof_recognises(const uint8_t *head, size_t size);

/* For a format that has no accounting: all that was taken is there, and whole unless marked. */
void input_account_for_all(struct profile *profile);
