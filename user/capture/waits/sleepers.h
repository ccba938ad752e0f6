/* Unwinds, from outside, the threads that were already waiting when we found them. */
#pragma once

#include "capture/decoder.h"
#include "wait_hooks.h"

struct sleepers;

struct sleepers *sleepers_create(const struct decoder_sources *sources);
void sleepers_destroy(struct sleepers *sleepers);
DEFINE_AUTOPTR(sleepers, sleepers_destroy)

/*
 * The walk is the thread's only if a later sweep finds that it has not run. A process's threads
 * should come together, as its mappings are read once for them.
 */
void sleepers_unwind(struct sleepers *sleepers, const struct swept_thread *thread,
		     struct walk *walk);
