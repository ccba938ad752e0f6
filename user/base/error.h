/*
 * The one error convention: a function that can fail returns false or NULL and sets a GError,
 * whose message names the cause and what to do. Only user/cli prints it.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define HOTMAP_ERROR hotmap_error_quark()
GQuark hotmap_error_quark(void);

/* The codes are the exit statuses. */
enum hotmap_error {
	HOTMAP_ERROR_FAILED = 1,
	HOTMAP_ERROR_USAGE = 2,
};

/* Each sets the error and returns false. error_errno appends ": " and the text of errno. */
bool error_failed(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool error_usage(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool error_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
