/*
 * Where a program waits. Every wait ends in the scheduler, below a wrapper of the C library or of a
 * runtime, so the leaf says nothing. A wait is charged to the program's own innermost frame.
 */
#pragma once

#include "profile/waits.h"

/*
 * The part of a sample's stack that rows charge it to: for a wait, up to the program's own frame,
 * or without one up to the last before the scheduler. NULL if it has no frame of code.
 */
const struct stack *sample_charged_stack(const struct sample_key *key);
/* The innermost of the location's lines that is not a runtime's function, inlined; or 0. */
uint32_t wait_own_line(const struct location *location);

/*
 * Appends the calls that tell a wait from others, outermost first, as "LockAcquire → ProcSleep →
 * WaitLatch". They start at the first function that is not itself named for waiting.
 */
void wait_append_path(const struct sample_key *key, bool unnamed_by_file, GString *text);
/* Appends the function of the system that the path calls, such as "epoll_wait", if it is known. */
void wait_append_call(const struct sample_key *key, GString *text);
/* Appends "COMM in CALLS", "COMM" or "interrupt in CALLS"; false if no waker is known. */
bool wait_append_waker(const struct sample_key *key, bool unnamed_by_file, GString *text);
