#include "output/export/gzip.h"

#include <glib.h>

#define CHUNK_BYTES (64 * 1024)
#define WINDOW_BITS (16 + MAX_WBITS)
/* Most of the default level's gain, in a third of its time. */
#define LEVEL 3

void gzip_begin(z_stream *zip)
{
	*zip = (z_stream){};
	if (deflateInit2(zip, LEVEL, Z_DEFLATED, WINDOW_BITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("out of memory");
}

static void drain(z_stream *zip, int flush, FILE *stream)
{
	Bytef chunk[CHUNK_BYTES];

	do {
		zip->next_out = chunk;
		zip->avail_out = sizeof(chunk);
		deflate(zip, flush);
		fwrite(chunk, 1, sizeof(chunk) - zip->avail_out, stream);
	} while (!zip->avail_out);
	zip->next_out = NULL;
}

void gzip_add(z_stream *zip, const void *bytes, size_t size, FILE *stream)
{
	zip->next_in = (Bytef *)bytes;
	zip->avail_in = size;
	drain(zip, Z_NO_FLUSH, stream);
}

void gzip_finish(z_stream *zip, FILE *stream)
{
	drain(zip, Z_FINISH, stream);
	deflateEnd(zip);
}
