/*
 * Each thread's exact running time in one window, from the scheduler. Under `wall`, the timer's
 * samples say only how that is divided among the thread's stacks.
 */
#pragma once

#include "profile/profile.h"

struct running_time;

struct running_time *running_time_create(void);
void running_time_destroy(struct running_time *running);

/* The task is NULL if it is not known. */
void running_time_add(struct running_time *running, const struct task *task, uint64_t ns);
/*
 * Scales the profile's running samples so that each thread's sum to its time. A thread that has
 * none gets one sample, made from `bare` and its task.
 */
void running_time_share_out(struct running_time *running, struct profile *profile,
			    struct sample_key bare);
