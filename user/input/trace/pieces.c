#include "input/trace/pieces.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/quantity.h"

/* So much is there on either side of a reader, and up to as much again. A multiple of any page. */
#define MARGIN_BYTES (256 * KIB)
/* perf pads each piece to a multiple of this, and the next one's position leaves the padding out.
 */
#define ALIGNMENT 8

void trace_pieces_add(GArray *pieces, struct trace_piece piece)
{
	struct trace_piece *last =
		pieces->len ? &g_array_index(pieces, struct trace_piece, pieces->len - 1) : NULL;
	uint64_t overlap = last ? last->position + last->size - piece.position : 0;

	if (last && !piece.follows_gap && overlap < MIN(ALIGNMENT, last->size))
		last->size -= overlap;
	else
		piece.follows_gap = last;
	if (last && !piece.follows_gap && last->file_offset + last->size == piece.file_offset)
		last->size += piece.size;
	else
		g_array_append_val(pieces, piece);
}

static int compare_positions(const void *one_item, const void *other_item)
{
	uint64_t one = *(const uint64_t *)one_item, other = *(const uint64_t *)other_item;

	return (one > other) - (one < other);
}

void trace_pieces_cut(GArray *pieces, GArray *positions)
{
	g_autoptr(GArray) whole = g_array_copy(pieces);
	guint next = 0;

	g_array_sort(positions, compare_positions);
	g_array_set_size(pieces, 0);
	for (guint i = 0; i < whole->len; i++) {
		struct trace_piece rest = g_array_index(whole, struct trace_piece, i);

		for (; next < positions->len; next++) {
			uint64_t position = g_array_index(positions, uint64_t, next);
			struct trace_piece before = rest;

			if (position < rest.position)
				continue;
			before.size = position - rest.position;
			if (before.size >= rest.size)
				break;
			if (before.size)
				g_array_append_val(pieces, before);
			rest = (struct trace_piece){ position, rest.file_offset + before.size,
						     rest.size - before.size, true };
		}
		g_array_append_val(pieces, rest);
	}
}

void stretch_open(struct stretch *stretch, int fd, const GArray *pieces, guint *index)
{
	const struct trace_piece *all = (const struct trace_piece *)pieces->data;

	*stretch = (struct stretch){ fd, &all[*index] };
	do
		stretch->size += all[*index].size;
	while (++*index < pieces->len && !all[*index].follows_gap);

	/* Memory that cannot be written is not charged, however much there is. */
	void *bytes = mmap(NULL, stretch->size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	stretch->bytes = bytes == MAP_FAILED ? NULL : bytes;
}

void stretch_close(struct stretch *stretch)
{
	if (stretch->bytes)
		munmap(stretch->bytes, stretch->size);
	stretch->bytes = NULL;
}

static void replace_pages(struct stretch *stretch, uint64_t start, uint64_t end, int protection)
{
	if (mmap(stretch->bytes + start, end - start, protection,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		g_error("out of memory for a trace");
}

/* What a file that has shrunk no longer has stays zero. */
static void fill_to(struct stretch *stretch, uint64_t end)
{
	replace_pages(stretch, stretch->filled, end, PROT_READ | PROT_WRITE);
	while (stretch->filled < end) {
		const struct trace_piece *piece = stretch->next_piece;
		uint64_t size = MIN(piece->size - stretch->piece_done, end - stretch->filled);

		if (pread(stretch->fd, stretch->bytes + stretch->filled, size,
			  (off_t)(piece->file_offset + stretch->piece_done)) < 0)
			memset(stretch->bytes + stretch->filled, 0, size);
		stretch->filled += size;
		stretch->piece_done += size;
		if (stretch->piece_done == piece->size) {
			stretch->next_piece++;
			stretch->piece_done = 0;
		}
	}
}

void stretch_reach(struct stretch *stretch, uint64_t offset)
{
	while (stretch->filled < MIN(offset + MARGIN_BYTES, stretch->size)) {
		fill_to(stretch, MIN(stretch->filled + MARGIN_BYTES, stretch->size));
		if (stretch->filled - stretch->dropped > 4 * MARGIN_BYTES) {
			replace_pages(stretch, stretch->dropped, stretch->dropped + MARGIN_BYTES,
				      PROT_READ);
			stretch->dropped += MARGIN_BYTES;
		}
	}
}

uint64_t stretch_find(struct stretch *stretch, uint64_t offset, const void *pattern, size_t length)
{
	offset = MAX(offset, stretch->dropped);
	while (offset + length <= stretch->size) {
		stretch_reach(stretch, offset);

		const uint8_t *found =
			memmem(stretch->bytes + offset, stretch->filled - offset, pattern, length);

		if (found) {
			stretch_reach(stretch, found - stretch->bytes);
			return found - stretch->bytes;
		}
		offset = stretch->filled - length + 1;
	}
	return stretch->size;
}
