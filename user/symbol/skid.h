/*
 * PEBS and IBS report the instruction that caused an event, but its callers can only be read at
 * the interrupt, some instructions later. By then a call or a return may have come between.
 */
#pragma once

#include "profile/profile.h"

/* Joins each ACCESS_SKIDDED leaf of a named profile to callers that are provably its own. */
void skid_resolve(struct profile *profile);
