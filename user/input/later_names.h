/* Names the frames of profiles that were saved without their debug files, by build ID. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct later_names;

/* From --symfs (or NULL), each --debug-file (up to a NULL), and DEBUGINFOD_URLS. */
struct later_names *later_names_create(const char *symfs, const char *const *debug_files,
				       GError **error);
/* Says which of the options changed nothing, if any profile was seen, and frees it. */
void later_names_finish(struct later_names *names);

/* Gives names, inlined frames and lines to the locations that lack them. */
void later_names_apply(struct later_names *names, struct profile *profile);
/* Adds the instructions and source of the hottest functions whose files were found. */
void later_names_add_listings(struct later_names *names, struct profile *profile);
