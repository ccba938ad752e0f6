#pragma once

/* The new name of the Debian package with the debug file of this installed file, or NULL. */
char *debug_package_of(const char *path);
