/*
 * What a kernel can do, read from its BTF. Its version does not tell: RHEL 9 calls itself 5.14 and
 * has features of much later releases.
 */
#pragma once

#include "sys/machine.h"

/*
 * False if the BTF cannot be read. Otherwise `missing` is a phrase for the first feature that
 * sampling needs and the kernel lacks, or NULL.
 */
bool kernel_features_probe(const struct machine *machine, const char **missing);

/* Whether the kernel's struct has that member. */
bool kernel_has_member(const struct machine *machine, const char *type, const char *member);
