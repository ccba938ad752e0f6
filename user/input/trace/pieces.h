/*
 * The bytes of one CPU's or one thread's trace. They lie in pieces all over a file, and a decoder
 * wants them side by side. So a stretch gets address space for all of it, and memory only around
 * the place being read.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct trace_piece {
	uint64_t position; /* in the trace */
	uint64_t file_offset;
	uint64_t size;
	bool follows_gap;
};

/* Appends to an array of them. It joins, trims or marks the piece by how it meets the last one. */
void trace_pieces_add(GArray *pieces, struct trace_piece piece);
/* Marks a gap at each position, of which `positions` has the uint64_t values in any order. */
void trace_pieces_cut(GArray *pieces, GArray *positions);

/* Pieces that follow one another with no gap. */
struct stretch {
	int fd;
	const struct trace_piece *next_piece; /* the first that is not wholly read */
	uint64_t piece_done;
	uint8_t *bytes; /* NULL if there is no address space */
	uint64_t size;
	uint64_t dropped, filled; /* only the bytes between these two are there */
};

/* Opens the one that starts at pieces[*index], and moves the index past it. */
void stretch_open(struct stretch *stretch, int fd, const GArray *pieces, guint *index);
void stretch_close(struct stretch *stretch);
/* Has the bytes around the offset in memory, and drops those well before it. */
void stretch_reach(struct stretch *stretch, uint64_t offset);
/* The first offset from `offset` on that has the pattern, which it reaches; else `size`. */
uint64_t stretch_find(struct stretch *stretch, uint64_t offset, const void *pattern, size_t length);
