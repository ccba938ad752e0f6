#include "input/source.h"

#include <sys/stat.h>
#include <zlib.h>

#include "input/formats/limits.h"

#define GZIP_MAGIC "\x1f\x8b"
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)

struct layers {
	struct input_source source;
	FILE *file;
	uint8_t head[SOURCE_HEAD_BYTES];
	size_t head_given;
	bool is_gzip;
	bool member_ended;
	z_stream zip;
	uint8_t compressed[64 * KIB];
	uint64_t compressed_bytes; /* of the members that have ended */
	uint64_t expanded_bytes;
};

static size_t read_file(struct layers *layers, void *buffer, size_t size)
{
	/* A terminal would be read on after its Ctrl-D. */
	size_t got = feof(layers->file) ? 0 : fread(buffer, 1, size, layers->file);

	if (ferror(layers->file) && !layers->source.error)
		error_errno(&layers->source.error, "cannot read it");
	return got;
}

static bool expand_more(struct layers *layers)
{
	GError **error = &layers->source.error;
	z_stream *zip = &layers->zip;

	if (!zip->avail_in) {
		zip->next_in = layers->compressed;
		zip->avail_in = read_file(layers, layers->compressed, sizeof(layers->compressed));
	}
	if (*error || (layers->member_ended && !zip->avail_in))
		return false;
	if (layers->member_ended) {
		layers->compressed_bytes += zip->total_in;
		inflateReset(zip);
	}

	int status = inflate(zip, Z_NO_FLUSH);

	layers->member_ended = status == Z_STREAM_END;
	if (status == Z_BUF_ERROR)
		return error_failed(error, "its gzip data is cut off; copy or save the file again");
	if (status != Z_OK && status != Z_STREAM_END)
		return error_failed(error,
				    "its gzip data is damaged (%s); copy or save the file again",
				    zip->msg ? zip->msg : zError(status));
	return true;
}

static size_t read_expanded(struct layers *layers, void *buffer, size_t size)
{
	z_stream *zip = &layers->zip;

	if (!layers->is_gzip)
		return read_file(layers, buffer, size);
	zip->next_out = buffer;
	zip->avail_out = size = MIN(size, MIB);
	while (zip->avail_out && expand_more(layers))
		;
	layers->expanded_bytes += size - zip->avail_out;
	if (!layers->source.error && layers->expanded_bytes > INPUT_FREE_GZIP_BYTES &&
	    layers->expanded_bytes / INPUT_MOST_GZIP_RATIO >
		    layers->compressed_bytes + zip->total_in)
		error_failed(
			&layers->source.error,
			"it expands to more than %d times its size, as a decompression bomb does; "
			"if you trust it, gunzip it first",
			INPUT_MOST_GZIP_RATIO);
	return size - zip->avail_out;
}

static ssize_t read_layers(void *cookie, char *buffer, size_t size)
{
	struct layers *layers = cookie;
	size_t got = MIN(size, layers->source.head_size - layers->head_given);

	memcpy(buffer, layers->head + layers->head_given, got);
	layers->head_given += got;
	if (!got && !layers->source.error)
		got = read_expanded(layers, buffer, size);
	errno = EIO;
	return layers->source.error ? -1 : (ssize_t)got;
}

struct input_source *input_source_open(FILE *file)
{
	struct layers *layers = g_new0(struct layers, 1);
	struct input_source *source = &layers->source;
	struct stat status;
	bool rewinds =
		fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) && !ftello(file);

	layers->file = file;
	source->head = layers->head;
	source->head_size = read_file(layers, layers->head, sizeof(layers->head));
	layers->is_gzip = source->head_size >= 2 && memcmp(layers->head, GZIP_MAGIC, 2) == 0;
	if (layers->is_gzip) {
		layers->zip.next_in = memcpy(layers->compressed, layers->head, source->head_size);
		layers->zip.avail_in = source->head_size;
		if (inflateInit2(&layers->zip, GZIP_WINDOW_BITS) != Z_OK)
			g_error("out of memory");
		source->head_size = read_expanded(layers, layers->head, sizeof(layers->head));
	}
	if (rewinds && !layers->is_gzip && fseeko(file, 0, SEEK_SET) == 0)
		source->stream = file;
	else
		source->stream = fopencookie(layers, "r", (cookie_io_functions_t){ read_layers });
	return source;
}

void input_source_close(struct input_source *source)
{
	struct layers *layers = (struct layers *)source;

	if (!source)
		return;
	if (source->stream != layers->file)
		fclose(source->stream);
	fclose(layers->file);
	if (layers->is_gzip)
		inflateEnd(&layers->zip);
	g_clear_error(&source->error);
	g_free(layers);
}
