// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Takes the sampler's walk through HotSpot's frames. */
#include "runtimes/port.h"

#include "runtimes/hotspot/walk.h"

#define WALKED_RUNTIME RUNTIME_HOTSPOT
#define runtime_own_walk hotspot_walk
#define walk_runtime_thread hotspot_walk_thread

#include "runtimes/stepping.h"
