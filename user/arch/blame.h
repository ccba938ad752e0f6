/*
 * A timer interrupt waits for the oldest instruction to finish, so a sample lands just after the
 * access that stalled; or it abandons that access, where the CPU can, and the sample lands on it.
 */
#pragma once

#include "arch/function.h"
#include "recipe.h"

/*
 * Which access a timer sample at the instruction waited for. The recipe has no way if nothing in
 * the function leads there, as at its entry.
 */
struct recipe blame_sample(const struct function_code *function, const struct instruction *sampled);
