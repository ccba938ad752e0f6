/* An output file that is written whole or not at all, even if we are killed. Failures set errno. */
#pragma once

#include <stdio.h>

#include "base/cleanup.h"
#include "base/error.h"

struct whole_file;

/*
 * Fails at once if path cannot be written. Nothing appears there before the first commit. NULL or
 * "-" is standard output; that, a pipe or a device gets each part when it is committed.
 */
struct whole_file *whole_file_open(const char *path, GError **error);
/* Never follows a link there, and never replaces a file: the commit fails instead. */
struct whole_file *whole_file_open_new(const char *path, GError **error);
/* Where to write. Errors are reported by the commit. */
FILE *whole_file_stream(struct whole_file *file);
/*
 * Publishes what was written. More may follow, with a commit of its own; if that one fails, the
 * file keeps just the earlier parts.
 */
bool whole_file_commit(struct whole_file *file, GError **error);
/* Drops what was not committed. */
void whole_file_close(struct whole_file *file);
DEFINE_AUTOPTR(whole_file, whole_file_close)

/* Whether both name one regular file, present or to come. "-" and devices are never the same. */
bool whole_file_same(const char *one, const char *other);
