/* The profiles that a compiler or a binary optimizer reads. docs/optimizing.md describes them. */
#pragma once

#include "output/common/writer.h"

profile_writer llvm_profile_write;
profile_writer bolt_write;

/* Refuses a --binary that neither could use, before a run is spent on it. */
bool optimizer_check_binary(const char *path, bool needs_lines, GError **error);
