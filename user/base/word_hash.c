#include "base/word_hash.h"

#include <stdint.h>
#include <sys/random.h>

static uint64_t secret;

__attribute__((constructor)) static void choose_secret(void)
{
	/* Early in boot there may be no entropy yet, and we must not wait for it. */
	if (getrandom(&secret, sizeof(secret), GRND_NONBLOCK) < 0)
		secret = g_get_monotonic_time();
}

guint word_hash(const void *key)
{
	uint64_t hash = (GPOINTER_TO_SIZE(key) ^ secret) * 0x9e3779b97f4a7c15UL;

	return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15UL >> 32;
}
