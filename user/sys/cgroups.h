/* The cgroup v2 hierarchy. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* A new path: where it is mounted. NULL if it is not. */
char *cgroup_mount_point(void);
/*
 * A new canonical path for a cgroup that the user named, by a file-system path or one from the v2
 * root. Refuses what is not a v2 cgroup.
 */
char *cgroup_resolve(const char *name, GError **error);
/* A new path from the mount point, starting with "/"; NULL if there is no such cgroup below it. */
char *cgroup_path_of_id(const char *mount_point, uint64_t id);
/* Whether the path is the ancestor's, or lies below it. */
bool cgroup_is_under(const char *path, const char *ancestor);
