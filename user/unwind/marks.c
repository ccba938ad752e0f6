#include "unwind/marks.h"

#include <elf.h>

#include "arch/arch.h"
#include "base/quantity.h"

/* Such code is the C library's, so a larger segment is searched only in a static program. */
#define MAX_DYNAMIC_BYTES (4 * MIB)
#define MAX_STATIC_BYTES (256 * MIB)
#define WINDOW_BYTES (64 * KIB)
#define MAX_MARKS 4096

static int compare_marks(const void *left, const void *right)
{
	const struct code_mark *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

GArray *marks_find(struct binary *binary, const struct segment *segment)
{
	const struct arch_unwinding *arch = binary_arch(binary)->unwinding;
	GArray *marks = g_array_new(false, false, sizeof(struct code_mark));
	g_autofree uint8_t *window = g_malloc(WINDOW_BYTES);
	struct bare_code code = { window, .word_bytes = arch->word_bytes };

	if (segment->file_size >
	    (binary_needs_libraries(binary) ? MAX_DYNAMIC_BYTES : MAX_STATIC_BYTES))
		return marks;
	/* Windows overlap, so a mark may be found twice. */
	for (uint64_t at = 0; at < segment->file_size && marks->len < MAX_MARKS;
	     at += WINDOW_BYTES - CODE_MARK_MAX_BYTES) {
		code.size = MIN(segment->file_size - at, WINDOW_BYTES);
		code.address = segment->address + at;
		if (!binary_read(binary, segment->offset + at, window, code.size))
			break;
		arch->find_marks(&code, marks);
	}
	g_array_sort(marks, compare_marks);
	return marks;
}

GHashTable *marks_planted_offsets(struct binary *binary)
{
	GHashTable *offsets = g_hash_table_new(NULL, NULL);
	size_t count;
	const struct segment *code = binary_segments(binary, &count), *end = code + count;

	/* Linkers make one segment of code. */
	while (code < end && !(code->flags & PF_X))
		code++;
	if (code == end)
		return offsets;

	g_autoptr(GArray) marks = marks_find(binary, code);

	for (guint i = 0; i < marks->len; i++) {
		const struct code_mark *mark = &g_array_index(marks, struct code_mark, i);

		if (mark->is_planted)
			g_hash_table_add(offsets, GSIZE_TO_POINTER(mark->start - code->address +
								   code->offset));
	}
	return offsets;
}
