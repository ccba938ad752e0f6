/* The runtimes that we read. */
#pragma once

#include "runtimes/common/runtime.h"

extern const struct runtime runtime_table[RUNTIME_KINDS];
