/* Things that the user should know and that are no failure. They go to standard error. */
#pragma once

#include <glib.h>

/* Control bytes in the message are replaced, so it may hold any name. Thread-safe. */
void notice(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* The same, but a message that was already given is not repeated. */
void notice_once(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Sends notices elsewhere, as while a view owns the terminal. NULL restores the default. */
void notice_redirect(void (*receive)(const char *message, void *context), void *context);
