// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Puts CPython's frames into the native stack that the sampler has just walked. */
#include "runtimes/port.h"

#include "runtimes/python/walk.h"

#define WALKED_RUNTIME RUNTIME_PYTHON
#define runtime_own_walk python_walk
#define walk_runtime_thread python_walk_thread

#include "runtimes/merging.h"
