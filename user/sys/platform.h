/* Which arm64 or POWER machine this is. Neither has x86's model name or its hypervisor flag. */
#pragma once

#include "sys/machine.h"

/* Each fills in the name of the CPU, and whether it is virtual. */
void platform_identify_arm(struct machine *machine);
/* `core` and `platform` are those lines of /proc/cpuinfo, or NULL. It also sets the family. */
void platform_identify_power(struct machine *machine, const char *core, const char *platform);

/* Whether the design of the first core includes SPE. False for one that we do not know. */
bool platform_core_has_spe(const struct machine *machine);
/* Whether ACPI or the device tree tells the kernel of SPE, with a driver for it or without. */
bool platform_describes_spe(const struct machine *machine);
