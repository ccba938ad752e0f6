/*
 * PEBS and IBS report the instruction that caused an event, but its callers can only be read at
 * the interrupt, some instructions later. By then a call or a return may have come between.
 */
#pragma once

#include "profile/profile.h"

/* False also where that is not known. */
bool locations_share_function(const struct location *precise, const struct location *later);
/* Joins each ACCESS_SKIDDED leaf of a named profile to callers that are provably its own. */
void skid_resolve(struct profile *profile);
