/*
 * Bounds-checked reading of little-endian binary input. A read past the end gives zeros and sets
 * `failed`, which stays set, so a parser can check once for each record.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	return (struct cursor){ .at = data, .left = size };
}

/* The next size bytes, or NULL. */
static inline const void *cursor_take(struct cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor->at;

	if (cursor->failed || !start || size > cursor->left) {
		cursor->failed = true;
		cursor->left = 0;
		return NULL;
	}
	cursor->at += size;
	cursor->left -= size;
	return start;
}

/* A cursor over the next size bytes. */
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor_take(cursor, size);

	return (struct cursor){ .at = start, .left = start ? size : 0, .failed = !start };
}

/* An unsigned number of up to eight bytes. */
static inline uint64_t cursor_number(struct cursor *cursor, size_t size)
{
	const void *bytes = cursor_take(cursor, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

#define cursor_u8(cursor) ((uint8_t)cursor_number(cursor, 1))
#define cursor_u16(cursor) ((uint16_t)cursor_number(cursor, 2))
#define cursor_u32(cursor) ((uint32_t)cursor_number(cursor, 4))
#define cursor_u64(cursor) cursor_number(cursor, 8)

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;
	unsigned int shift = 0;
	uint8_t byte;

	do {
		byte = cursor_u8(cursor);
		if (shift < 64) {
			value |= (uint64_t)(byte & 0x7f) << shift;
			shift += 7;
		}
	} while (byte & 0x80);
	return is_signed && byte & 0x40 && shift < 64 ? value | ~0UL << shift : value;
}

#define cursor_uleb128(cursor) cursor_leb128(cursor, false)
#define cursor_sleb128(cursor) ((int64_t)cursor_leb128(cursor, true))

/* A string that ends inside the input, or NULL. */
static inline const char *cursor_string(struct cursor *cursor)
{
	return cursor_take(cursor,
			   (cursor->left ? strnlen((char *)cursor->at, cursor->left) : 0) + 1);
}
