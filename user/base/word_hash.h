#pragma once

#include <glib.h>

/*
 * For a GHashTable whose keys are numbers in place of pointers. g_direct_hash sees only 32 bits,
 * and a file could choose numbers that collide under it; this one has a random key for each run.
 */
guint word_hash(const void *key);
