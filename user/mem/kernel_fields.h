/* The fields that the running kernel's own code touched, by its BTF. */
#pragma once

#include "profile/profile.h"

struct kallsyms;

/* Sets `field` in the keys where they lie, so profile_rekey must follow. */
void kernel_fields_name(struct profile *profile, struct kallsyms *kallsyms);
