#include "base/error.h"

#include <errno.h>

G_DEFINE_QUARK(hotmap_error, hotmap_error)

static void set_error(GError **error, int code, const char *cause, const char *format, va_list args)
{
	g_autofree char *message = g_strdup_vprintf(format, args);

	g_set_error(error, HOTMAP_ERROR, code, "%s%s%s", message, cause ? ": " : "",
		    cause ? cause : "");
}

bool error_failed(GError **error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_error(error, HOTMAP_ERROR_FAILED, NULL, format, args);
	va_end(args);
	return false;
}

bool error_usage(GError **error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_error(error, HOTMAP_ERROR_USAGE, NULL, format, args);
	va_end(args);
	return false;
}

bool error_errno(GError **error, const char *format, ...)
{
	int cause = errno;
	va_list args;

	va_start(args, format);
	set_error(error, HOTMAP_ERROR_FAILED, g_strerror(cause), format, args);
	va_end(args);
	errno = cause;
	return false;
}
