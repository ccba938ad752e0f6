/* The files and lines of scripts, from the descriptions of their names and text. */
#pragma once

#include "runtimes/v8/parts.h"

/* From a V8_PIECE to its V8_LINE_ENDS, or NULL. */
GBytes *v8_keep_line_ends(const struct code_message *code, struct part text);
/* NULL if the script has no name, as the code of `eval` has none. */
char *v8_script_file(struct runtime_naming *naming, uint64_t script);
/* Of the character at this index. 0 unless all the text up to there has come. */
uint32_t v8_script_line(struct runtime_naming *naming, uint64_t script, int64_t index);
