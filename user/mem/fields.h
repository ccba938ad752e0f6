/* The fields that samples touched, and the layouts of their structs. */
#pragma once

#include "profile/profile.h"

/*
 * Sets `field` in the keys where they lie, so profile_rekey must follow. The objects must not have
 * their names yet. A global's field comes from its address, any other from the instruction.
 */
void fields_name(struct profile *profile, bool with_layouts);
