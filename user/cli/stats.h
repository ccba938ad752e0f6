/* The accounting at the end of a command: one line for the user, and the file of --stats. */
#pragma once

#include "base/whole_file.h"
#include "profile/accounting.h"

/* With no path, the file stays NULL. */
bool stats_open(const char *path, struct whole_file **file, GError **error);
bool stats_report(const struct accounting *accounting, struct whole_file *file, GError **error);
