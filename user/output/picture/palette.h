/*
 * The colours and legends of the pictures. Colours are 0xRRGGBB. Dark text is readable on all of
 * them, and those that often meet differ in lightness or along the blue-yellow axis, which
 * red-green colour blindness keeps.
 */
#pragma once

#include "analysis/frame.h"

#define FRAME_KIND_COUNT (FRAME_STATE + 1)
#define ROOT_COLOR 0xcfd4dc

struct swatch {
	const char *name;
	uint32_t color;
};

extern const struct swatch frame_kind_swatches[FRAME_KIND_COUNT];
/* The stripes of a picture: the levels in the order of tables, "no access", and the states. */
#define STRIPE_COUNT (LEVEL_COUNT + STATE_COUNT)
int palette_stripe_of(const struct sample_key *key);
int palette_stripe_of_level(enum level level);
/* Blue is near the core, yellow the last cache, orange memory, and purple another core's cache. */
struct swatch palette_stripe(int stripe);

/* A shade of its kind's colour, the same for one name in every graph. */
uint32_t palette_frame_color(const struct frame *frame);
/* From `from` at 0 to `to` at 1. */
uint32_t palette_blend(uint32_t from, uint32_t to, double position);

struct color_text {
	char text[8];
};

/* "#rrggbb". The result lives until the end of the caller's statement. */
#define COLOR_TEXT(color) (palette_text(color).text)
struct color_text palette_text(uint32_t color);
