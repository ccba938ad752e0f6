/* Flame graphs in SVG. */
#pragma once

#include "output/common/writer.h"

/* Widths are samples. Frames are coloured by their kind or, in a memory profile, by their levels.
 */
profile_writer svg_write;

/* Red where the share of samples grew, blue where it shrank, and grey within sampling noise. */
bool diff_svg_write(const struct profile *before, const struct profile *after,
		    const struct view *view, FILE *stream, GError **error);
