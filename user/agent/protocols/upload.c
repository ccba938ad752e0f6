#include "agent/protocols/upload.h"

#include "base/cursor.h"
#include "base/quantity.h"

/* These are Pyroscope's limits, by either protocol. OpenTelemetry's Collector takes more. */
#define MAX_SAMPLES 16000
/* A profile may have 4 MiB, but one above the rate limit's burst of 2 MiB is refused for ever. */
#define MAX_UNCOMPRESSED_BYTES (3 * MIB / 2)
#define MAX_PARTS 256

struct upload *upload_create(void)
{
	struct upload *upload = g_new0(struct upload, 1);

	upload->bodies = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	return upload;
}

void upload_destroy(struct upload *upload)
{
	g_ptr_array_unref(upload->bodies);
	g_free(upload->query);
	g_free(upload);
}

/* gzip ends with it. */
static uint32_t uncompressed_size(GBytes *body)
{
	struct cursor cursor = cursor_over(g_bytes_get_data(body, NULL), g_bytes_get_size(body));

	cursor_take(&cursor, cursor.left - sizeof(uint32_t));
	return cursor_u32(&cursor);
}

/* Adds the samples from `first` on, in halves if they do not fit one request. */
static bool add_bodies(struct upload *upload, profile_writer *write, const struct profile *profile,
		       guint first, guint count, GError **error)
{
	struct profile part = *profile;
	g_autoptr(GPtrArray) samples = part.samples = g_ptr_array_new();
	g_autoptr(GBytes) body = NULL;

	if (count <= MAX_SAMPLES) {
		for (guint i = 0; i < count; i++)
			g_ptr_array_add(samples, profile->samples->pdata[first + i]);
		body = profile_write_bytes(write, &part, NULL);
		if (!body) {
			g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOMEM,
					    g_strerror(ENOMEM));
			return false;
		}
	}
	if (!body || (uncompressed_size(body) > MAX_UNCOMPRESSED_BYTES && count > 1))
		return add_bodies(upload, write, profile, first, count / 2, error) &&
		       add_bodies(upload, write, profile, first + count / 2, count - count / 2,
				  error);
	g_ptr_array_add(upload->bodies, g_steal_pointer(&body));
	return upload->bodies->len <= MAX_PARTS ||
	       error_failed(error, "it needs over %d requests; shorten -i", MAX_PARTS);
}

bool upload_add(struct upload *upload, profile_writer *write, const struct profile *profile,
		GError **error)
{
	return !profile->samples->len ||
	       add_bodies(upload, write, profile, 0, profile->samples->len, error);
}
