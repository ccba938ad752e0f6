/* The native code of Python's interpreter, which works on behalf of Python's functions. */
#pragma once

#include "profile/profile.h"

/* By its name: "python3.12" or "libpython3.12.so.1.0". It may be NULL. */
bool module_is_interpreter(const struct module *module);
/* Whether the named location is in the loop that runs the function at `frame`, or one like it. */
bool interpreter_loop_runs(const struct location *location, const struct location *frame);

/*
 * A walk puts Python's frames in the place of the loop. The leaf of a memory access or of a precise
 * event stays there until its data has been named; this takes it away.
 */
void interpreter_hide_loop(struct profile *profile);
/* The share of the samples, from 0 to 1, that are in the interpreter and have no callers. */
double interpreter_share_without_callers(const struct profile *profile);
