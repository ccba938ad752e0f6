/* Finds a runtime in a process's mappings, since no walk leads from its JIT code to its library. */
#pragma once

#include "messages.h"
#include "runtimes/runtimes.h"
#include "target/target.h"

void find_runtime(struct runtimes *runtimes, const struct process_hint *process);
/* For the command or the processes that are named, so that even their first samples are walked. */
void find_target_runtimes(struct runtimes *runtimes, const struct target *target);
