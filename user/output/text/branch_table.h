#pragma once

#include "output/common/writer.h"

/* The most taken and the most mispredicted branches, by source line; nothing if there are none. */
void branch_table_write(const struct profile *profile, const struct view *view, FILE *stream);
