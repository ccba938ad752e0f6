/* Flame graphs in SVG. */
#pragma once

#include "output/common/writer.h"

/* Widths are samples. Frames are coloured by their kind or, in a memory profile, by their levels.
 */
profile_writer svg_write;
