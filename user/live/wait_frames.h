/* Tidies the stacks that were taken at tracepoints, once their kernel frames have names. */
#pragma once

#include "profile/profile.h"

/* The stack without the frames at its leaf's end that only lead from a tracepoint to our program.
 */
const struct stack *stack_without_tracing(const struct stack *stack);

/*
 * Takes those frames out of each wait's stack and its waker's. A waker that ran in an interrupt
 * becomes "[woken by interrupt]", without the frames of the task that it interrupted.
 */
void wait_frames_tidy(struct profile *profile);
/* Takes them out of the samples of those of the `events` (struct event) that are tracepoints. */
void tracepoint_frames_tidy(struct profile *profile, const GPtrArray *events);
