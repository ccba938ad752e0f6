#pragma once

#include <glib.h>

/* For a GHashTable whose keys are 64-bit numbers in place of pointers; g_direct_hash sees 32 bits.
 */
static inline guint word_hash(const void *key)
{
	return GPOINTER_TO_SIZE(key) * 0x9e3779b97f4a7c15UL >> 32;
}
