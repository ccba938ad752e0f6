/*
 * What Capstone 4 lacks and compilers use: atomics, loads that acquire, SVE's accesses, and
 * branches that authenticate. Of the rest, only the class is known.
 */
#pragma once

#include <glib.h>

#include "arch/instruction.h"

/*
 * Each fills in an instruction that so far does nothing, and appends its text unless `text` is
 * NULL. This gives false, and changes neither, if the word is none of those.
 */
bool a64_decode_extension(uint32_t word, struct instruction *instruction, GString *text);
/* It may write any register that it seems to name, and by its class touch memory anywhere. */
void a64_decode_unknown(uint32_t word, struct instruction *instruction, GString *text);
