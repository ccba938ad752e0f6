#include "input/perfdata/container.h"

#include <zstd.h>

#include "base/cleanup.h"
#include "base/quantity.h"

#define PIPE_HEADER_BYTES 16
#define FILE_HEADER_BYTES 104
#define FEATURE_BITS 256
#define MAX_SECTION_BYTES (64 * MIB)
#define MAX_RECORD_BYTES 65536
/* Copied stacks are mostly zeros, and shrink a few hundred times. */
#define FREE_EXPANSION_BYTES (256 * MIB)
#define MAX_EXPANSION 2000

#define CUT_OFF "it is cut off"
#define DAMAGED "a record in it is damaged"

struct section {
	uint64_t offset;
	uint64_t size;
};

struct file_header {
	uint64_t magic;
	uint64_t size;
	uint64_t attr_bytes;
	struct section attrs, data, unused;
	uint64_t features[FEATURE_BITS / 64];
};

/* A zstd stream runs on from one compressed record into the next, and so may a record inside. */
struct inflation {
	ZSTD_DStream *stream;
	uint8_t bytes[4 * MAX_RECORD_BYTES];
	size_t used;
	uint64_t total_in, total_out;
};

struct container {
	FILE *stream;
	struct container_reader *reader;
	struct inflation inflation;
	uint8_t body[MAX_RECORD_BYTES];
};

static bool take_inflated(struct container *container, GError **error)
{
	struct inflation *inflation = &container->inflation;
	struct container_reader *reader = container->reader;
	struct record record;
	size_t done = 0;

	while (inflation->used - done >= sizeof(record.header)) {
		memcpy(&record.header, inflation->bytes + done, sizeof(record.header));
		if (record.header.size < sizeof(record.header))
			reader->damage = DAMAGED;
		if (reader->damage || record.header.size > inflation->used - done)
			break;
		record.body = cursor_over(inflation->bytes + done + sizeof(record.header),
					  record.header.size - sizeof(record.header));
		if (!reader->take(&record, reader->context, error))
			return false;
		done += record.header.size;
	}
	inflation->used -= done;
	memmove(inflation->bytes, inflation->bytes + done, inflation->used);
	return true;
}

static bool inflate_record(struct container *container, struct record record, GError **error)
{
	struct inflation *inflation = &container->inflation;

	if (record.header.type == RECORD_COMPRESSED_SIZED)
		record.body = cursor_split(&record.body, cursor_u64(&record.body));
	if (!inflation->stream)
		inflation->stream = ZSTD_createDStream();

	ZSTD_inBuffer in = { record.body.at, record.body.left };
	bool more = in.size > 0;

	inflation->total_in += in.size;
	while (more && !container->reader->damage) {
		ZSTD_outBuffer out = { inflation->bytes, sizeof(inflation->bytes),
				       inflation->used };

		if (ZSTD_isError(ZSTD_decompressStream(inflation->stream, &out, &in)))
			container->reader->damage = "its compressed data is damaged";
		more = in.pos < in.size || out.pos == out.size;
		inflation->total_out += out.pos - inflation->used;
		inflation->used = out.pos;
		if (inflation->total_out >
		    FREE_EXPANSION_BYTES + MAX_EXPANSION * inflation->total_in)
			return error_failed(
				error, "it expands over %d times, which no real recording does",
				MAX_EXPANSION);
		if (!take_inflated(container, error))
			return false;
	}
	return true;
}

/* Two kinds of record are followed by data that their size leaves out. */
static uint64_t payload_size(struct record record)
{
	if (record.header.type == RECORD_TRACING_DATA)
		return cursor_u32(&record.body);
	return record.header.type == RECORD_AUXTRACE ? cursor_u64(&record.body) : 0;
}

static bool read_payload(struct container *container, uint64_t size, bool is_trace, GError **error)
{
	struct container_reader *reader = container->reader;
	FILE *stream = container->stream;

	while (size && !reader->damage) {
		struct trace_bytes part = { container->body, 0, fileno(stream), ftello(stream) };

		part.size = fread(container->body, 1, MIN(size, MAX_RECORD_BYTES), stream);
		size -= part.size;
		if (!part.size)
			reader->damage = CUT_OFF;
		else if (is_trace && !reader->take_trace(&part, reader->context, error))
			return false;
	}
	return true;
}

/* A size of 0 means: to the end of the stream. */
static bool read_records(struct container *container, uint64_t size, GError **error)
{
	struct container_reader *reader = container->reader;
	struct record record;

	for (uint64_t done = 0; (!size || done < size) && !reader->damage;) {
		size_t got = fread(&record.header, 1, sizeof(record.header), container->stream);

		if (got < sizeof(record.header)) {
			reader->damage = got || size ? CUT_OFF : NULL;
			break;
		}
		if (record.header.size < sizeof(record.header)) {
			reader->damage = DAMAGED;
			break;
		}
		record.body =
			cursor_over(container->body, record.header.size - sizeof(record.header));
		if (fread(container->body, 1, record.body.left, container->stream) <
		    record.body.left) {
			reader->damage = CUT_OFF;
			break;
		}

		bool compressed = record.header.type == RECORD_COMPRESSED ||
				  record.header.type == RECORD_COMPRESSED_SIZED;

		if (compressed ? !inflate_record(container, record, error)
			       : !reader->take(&record, reader->context, error))
			return false;

		uint64_t payload = payload_size(record);

		if (!read_payload(container, payload, record.header.type == RECORD_AUXTRACE, error))
			return false;
		done += record.header.size + payload;
	}
	return true;
}

/* NULL unless it is all there. */
static GBytes *read_section(FILE *stream, struct section section)
{
	if (section.size > MAX_SECTION_BYTES || section.offset > INT64_MAX / 2 ||
	    fseeko(stream, section.offset, SEEK_SET) != 0)
		return NULL;

	g_autofree void *bytes = g_malloc(section.size + 1);

	if (fread(bytes, 1, section.size, stream) != section.size)
		return NULL;
	return g_bytes_new_take(g_steal_pointer(&bytes), section.size);
}

static struct cursor cursor_of(GBytes *bytes)
{
	return bytes ? cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes))
		     : (struct cursor){ .failed = true };
}

static struct section next_section(struct cursor *cursor)
{
	uint64_t offset = cursor_u64(cursor);

	return (struct section){ offset, cursor_u64(cursor) };
}

static bool read_events(FILE *stream, const struct file_header *header, struct recording *recording,
			GError **error)
{
	g_autoptr(GBytes) all = read_section(stream, header->attrs);
	struct cursor entries = cursor_of(all);
	uint64_t id_bytes = 0;

	if (!entries.left)
		return error_failed(error, "this perf.data is cut off or damaged before its first "
					   "sample; record it again");
	while (entries.left) {
		struct cursor attr =
			cursor_split(&entries, header->attr_bytes - sizeof(struct section));
		struct section ids = next_section(&entries);

		id_bytes += MIN(ids.size, MAX_SECTION_BYTES);

		g_autoptr(GBytes) id_list =
			id_bytes < MAX_SECTION_BYTES ? read_section(stream, ids) : NULL;

		if (!recording_add_event(recording, attr, cursor_of(id_list), error))
			return false;
	}
	return true;
}

/* False if some are missing. A table of their sections follows the records. */
static bool read_features(FILE *stream, const struct file_header *header,
			  struct recording *recording)
{
	size_t count = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(header->features); i++)
		count += __builtin_popcountl(header->features[i]);

	g_autoptr(GBytes) table =
		read_section(stream, (struct section){ header->data.offset + header->data.size,
						       count * sizeof(struct section) });
	struct cursor sections = cursor_of(table);
	bool whole = table;

	for (int feature = 0; feature < FEATURE_BITS && sections.left; feature++) {
		if (!(header->features[feature / 64] >> feature % 64 & 1))
			continue;

		struct section section = next_section(&sections);
		g_autoptr(GBytes) bytes = read_section(stream, section);

		if (bytes)
			recording_add_feature(recording, feature, cursor_of(bytes));
		whole &= bytes || section.size > MAX_SECTION_BYTES;
	}
	return whole;
}

static bool read_file_form(struct container *container, struct file_header *header,
			   struct recording *recording, GError **error)
{
	FILE *stream = container->stream;

	if (fread(&header->attr_bytes, FILE_HEADER_BYTES - PIPE_HEADER_BYTES, 1, stream) != 1)
		return error_failed(error,
				    "this perf.data is cut off in its header; record it again");
	if (!read_events(stream, header, recording, error))
		return false;

	/* perf writes the size and the trailer last. */
	bool finished = header->data.size > 0;
	bool has_features = finished && read_features(stream, header, recording);

	if (recording->is_directory)
		return error_failed(error,
				    "this is one part of a folder that perf made; read that with "
				    "'perf inject -i DIR -o - | hotmap report -'");
	if (header->data.offset > INT64_MAX / 2 ||
	    fseeko(stream, header->data.offset, SEEK_SET) != 0)
		return error_failed(error,
				    "this perf.data is damaged in its header; record it again");
	if (!read_records(container, header->data.size, error))
		return false;
	if (!container->reader->damage && !has_features)
		container->reader->damage = finished ? CUT_OFF : "perf did not finish it";
	return true;
}

/* The file form must be read out of order. */
static FILE *spool(struct container *container, const struct file_header *header, GError **error)
{
	g_autoptr(FILE) copy = tmpfile();
	bool copied = copy && fwrite(header, PIPE_HEADER_BYTES, 1, copy) == 1;
	size_t size;

	while (copied && (size = fread(container->body, 1, MAX_RECORD_BYTES, container->stream)))
		copied = fwrite(container->body, size, 1, copy) == 1;
	if (copied && fseeko(copy, PIPE_HEADER_BYTES, SEEK_SET) == 0)
		return g_steal_pointer(&copy);
	error_errno(error, "cannot make a temporary copy (name the uncompressed file instead)");
	return NULL;
}

static bool read_either_form(struct container *container, struct recording *recording,
			     GError **error)
{
	struct file_header header = {};
	g_autoptr(FILE) copy = NULL;

	if (fread(&header, PIPE_HEADER_BYTES, 1, container->stream) != 1)
		return error_failed(error,
				    "this perf.data is cut off in its header; record it again");
	if (memcmp(&header.magic, "PERFILE2", sizeof(header.magic)) != 0)
		return error_failed(error,
				    "this perf.data is from a big-endian machine, or from before "
				    "2012; give 'hotmap report' the output of 'perf script'");
	if (header.size == PIPE_HEADER_BYTES)
		return read_records(container, 0, error);
	if (ftello(container->stream) != PIPE_HEADER_BYTES) {
		container->stream = copy = spool(container, &header, error);
		if (!copy)
			return false;
	}
	return read_file_form(container, &header, recording, error);
}

bool container_read(FILE *stream, struct recording *recording, struct container_reader *reader,
		    GError **error)
{
	g_autofree struct container *container = g_new0(struct container, 1);

	container->stream = stream;
	container->reader = reader;

	bool read = read_either_form(container, recording, error);

	if (read && ferror(stream))
		read = error_errno(error, "cannot read it");
	if (container->inflation.used && !reader->damage)
		reader->damage = CUT_OFF;
	ZSTD_freeDStream(container->inflation.stream);
	return read;
}
