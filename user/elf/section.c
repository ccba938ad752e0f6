#include "elf/section.h"

#include <zlib.h>
#include <zstd.h>

#include "base/page.h"
#include "base/quantity.h"

#define COMPRESSION_ZSTD 2 /* ELFCOMPRESS_ZSTD, which glibc 2.36 lacks */
#define ZSTD_MAX_WINDOW_LOG 25
/* No compressor's output is so much longer than what it yields; endless empty blocks are. */
#define MAX_OVERHEAD_BYTES (256 * KIB)

struct inflater {
	z_stream zlib;
	ZSTD_DStream *zstd;
	ZSTD_inBuffer input;
	uint64_t consumed;
	uint8_t buffer[16 * KIB];
};

/* ".zdebug_info" holds "ZLIB", the size in big-endian order, and a stream. */
static bool read_old_header(struct section *section)
{
	struct __attribute__((packed)) {
		char magic[4];
		uint64_t size;
	} header;

	if (!image_read(section->image, section->offset, &header, sizeof(header)) ||
	    memcmp(header.magic, "ZLIB", 4) != 0)
		return false;
	section->offset += sizeof(header);
	section->size = GUINT64_FROM_BE(header.size);
	section->compression = ELFCOMPRESS_ZLIB;
	return true;
}

static bool read_header(struct section *section)
{
	size_t word = section->image->arch->word_bytes;
	uint8_t bytes[sizeof(Elf64_Chdr)];
	/* Three words: the type, in the first one's low half; the size; and the alignment. */
	struct cursor header = cursor_over(bytes, 3 * word);

	if (!image_read(section->image, section->offset, bytes, header.left))
		return false;
	section->offset += header.left;
	section->compression = (uint32_t)cursor_number(&header, word);
	section->size = cursor_number(&header, word);
	return section->compression == ELFCOMPRESS_ZLIB || section->compression == COMPRESSION_ZSTD;
}

bool section_init(struct section *section, const struct image *image, const char *name)
{
	const Elf64_Shdr *header = image_section(image, name);
	bool is_old = !header && g_str_has_prefix(name, ".debug_");

	*section = (struct section){ 0 };
	if (is_old) {
		g_autofree char *old_name = g_strconcat(".z", name + 1, NULL);

		header = image_section(image, old_name);
	}
	if (!header)
		return false;

	struct section found = {
		.image = image,
		.address = header->sh_addr,
		.size = header->sh_size,
		.offset = header->sh_offset,
		.end = header->sh_offset + header->sh_size,
	};

	if (is_old ? !read_old_header(&found)
		   : header->sh_flags & SHF_COMPRESSED && !read_header(&found))
		return false;
	*section = found;
	return true;
}

static void stop_inflater(struct section *section)
{
	if (!section->inflater)
		return;
	inflateEnd(&section->inflater->zlib);
	ZSTD_freeDStream(section->inflater->zstd);
	g_clear_pointer(&section->inflater, g_free);
}

void section_deinit(struct section *section)
{
	stop_inflater(section);
	g_clear_pointer(&section->has_page, g_free);
}

static bool start_inflater(struct section *section)
{
	struct inflater *inflater = section->inflater = g_new0(struct inflater, 1);

	inflater->input.src = inflater->buffer;
	if (section->compression == ELFCOMPRESS_ZLIB)
		return inflateInit(&inflater->zlib) == Z_OK;
	inflater->zstd = ZSTD_createDStream();
	return inflater->zstd && !ZSTD_isError(ZSTD_DCtx_setParameter(
					 inflater->zstd, ZSTD_d_windowLogMax, ZSTD_MAX_WINDOW_LOG));
}

static bool feed_inflater(struct section *section)
{
	struct inflater *inflater = section->inflater;

	if (inflater->input.pos < inflater->input.size || section->offset >= section->end)
		return true;
	inflater->input.pos = 0;
	inflater->input.size = MIN(sizeof(inflater->buffer), section->end - section->offset);
	inflater->consumed += inflater->input.size;
	section->offset += inflater->input.size;
	return inflater->consumed <= 2 * section->inflated + MAX_OVERHEAD_BYTES &&
	       image_read(section->image, section->offset - inflater->input.size, inflater->buffer,
			  inflater->input.size);
}

/* False on an error, or if it got nowhere. */
static bool run_inflater(struct inflater *inflater, ZSTD_outBuffer *output)
{
	ZSTD_inBuffer *input = &inflater->input;
	size_t before = input->pos + output->pos;
	z_stream *zlib = &inflater->zlib;

	if (inflater->zstd) {
		if (ZSTD_isError(ZSTD_decompressStream(inflater->zstd, output, input)))
			return false;
	} else {
		zlib->next_in = inflater->buffer + input->pos;
		zlib->avail_in = input->size - input->pos;
		zlib->next_out = (uint8_t *)output->dst + output->pos;
		zlib->avail_out = MIN(output->size - output->pos, UINT_MAX);
		if (inflate(zlib, Z_NO_FLUSH) < 0)
			return false;
		input->pos = zlib->next_in - inflater->buffer;
		output->pos = zlib->next_out - (uint8_t *)output->dst;
	}
	return input->pos + output->pos > before;
}

static bool has_page(const struct section *section, uint64_t page)
{
	return section->has_page && section->has_page[page];
}

uint64_t section_fill_cost(const struct section *section, uint64_t start, uint64_t end)
{
	uint64_t bytes = 0;

	if (section->compression)
		return end - MIN(end, section->inflated);
	for (uint64_t page = start / page_bytes(); page * page_bytes() < end; page++)
		bytes += has_page(section, page) ? 0 : page_bytes();
	return bytes;
}

static bool read_pages(struct section *section, uint8_t *contents, uint64_t start, uint64_t end)
{
	if (!section->has_page)
		section->has_page = g_malloc0(section->size / page_bytes() + 1);
	for (uint64_t page = start / page_bytes(); page * page_bytes() < end; page++) {
		uint64_t first = page, at = page * page_bytes();

		while (page * page_bytes() < end && !has_page(section, page))
			page++;
		if (!image_read(section->image, section->offset + at, contents + at,
				MIN(page * page_bytes(), section->size) - at))
			return false;
		memset(section->has_page + first, true, page - first);
	}
	return true;
}

static bool inflate_up_to(struct section *section, uint8_t *contents, uint64_t end)
{
	ZSTD_outBuffer output = { .dst = contents, .size = end, .pos = section->inflated };
	bool ok = section->inflater || start_inflater(section);

	while (ok && section->inflated < end) {
		ok = feed_inflater(section) && run_inflater(section->inflater, &output);
		section->inflated = output.pos;
	}
	if (!ok)
		section->size = section->inflated;
	if (section->inflated == section->size)
		stop_inflater(section);
	return ok;
}

bool section_fill(struct section *section, uint8_t *contents, uint64_t start, uint64_t end)
{
	if (start > end || end > section->size)
		return false;
	if (!section->compression)
		return start == end || read_pages(section, contents, start, end);
	return end <= section->inflated || inflate_up_to(section, contents, end);
}

GBytes *section_bytes(const struct image *image, const char *name, size_t limit, uint64_t *address)
{
	struct section section;

	if (!section_init(&section, image, name) || section.size > limit)
		return NULL;

	g_autofree uint8_t *contents = g_try_malloc(section.size);
	bool ok = contents && section_fill(&section, contents, 0, section.size);

	section_deinit(&section);
	if (!ok)
		return NULL;
	if (address)
		*address = section.address;
	return g_bytes_new_take(g_steal_pointer(&contents), section.size);
}
