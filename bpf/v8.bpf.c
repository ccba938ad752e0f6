// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Puts V8's frames into the native stack that the sampler has just walked. */
#include "runtimes/port.h"

#include "runtimes/v8/walk.h"

#define WALKED_RUNTIME RUNTIME_V8
#define runtime_own_walk v8_walk
#define walk_runtime_thread v8_walk_thread

#include "runtimes/merging.h"
