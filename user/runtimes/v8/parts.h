/* Reads the parts of a description, which is untrusted. */
#pragma once

#include "base/cursor.h"
#include "runtimes/v8/v8.h"

struct part {
	struct v8_part head; /* its width is 0 if the part is missing */
	struct cursor data;
};

/* False if it is too short to be a description. */
bool v8_open_parts(const struct code_message *code, size_t bytes, struct cursor *parts);
struct part v8_next_part(struct cursor *parts);
/* An array of struct part. */
GArray *v8_all_parts(struct cursor parts);
/* As UTF-8, or NULL. */
char *v8_part_text(struct part part);
