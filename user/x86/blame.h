/*
 * A timer interrupt waits for the oldest instruction to finish, so a sample lands just after the
 * access that stalled. This finds that access for any instruction of a function.
 */
#pragma once

#include "recipe.h"
#include "x86/function.h"

/* The recipe has no way if nothing in the function leads there, as at its entry. */
struct recipe x86_blame(const struct x86_function *function, const struct x86_instruction *sampled);
bool recipe_has_access(const struct recipe *recipe);
