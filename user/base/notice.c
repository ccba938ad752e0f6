#include "base/notice.h"

#include <stdio.h>

#include "base/text.h"

/* Messages can hold names that others choose, so what is remembered has a bound. */
#define MAX_REMEMBERED 256

static GMutex lock;
static GHashTable *given;
static void (*receiver)(const char *message, void *context);
static void *receiver_context;

static bool is_new(const char *message)
{
	if (!given)
		given = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return g_hash_table_size(given) < MAX_REMEMBERED &&
	       g_hash_table_add(given, g_strdup(message));
}

static void give(bool once, const char *format, va_list args)
{
	g_autofree char *raw = g_strdup_vprintf(format, args);
	g_autofree char *message = text_printable(raw);

	g_mutex_lock(&lock);
	if (!once || is_new(message)) {
		if (receiver)
			receiver(message, receiver_context);
		else
			fprintf(stderr, "hotmap: %s\n", message);
	}
	g_mutex_unlock(&lock);
}

void notice(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	give(false, format, args);
	va_end(args);
}

void notice_once(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	give(true, format, args);
	va_end(args);
}

void notice_redirect(void (*receive)(const char *message, void *context), void *context)
{
	g_mutex_lock(&lock);
	receiver = receive;
	receiver_context = context;
	g_mutex_unlock(&lock);
}
