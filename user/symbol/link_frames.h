/*
 * POWER's kernel gives the link register as the caller of an interrupted function. Once that
 * function has made a call of its own, the register points back into it. BPF sees
 * to the sampled function, so this is for those that earlier interrupts stopped, and for perf.data.
 */
#pragma once

#include "arch/arch.h"
#include "profile/profile.h"

/* Drops such false frames from the kernel stacks of a named profile. `arch` may be NULL. */
void link_frames_resolve(struct profile *profile, const struct arch *arch);
