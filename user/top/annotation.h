/* The selected function's source and instructions, in place of the list. */
#pragma once

#include "top/browser.h"

void annotation_open(struct browser *browser);
void annotation_close(struct browser *browser);
/* Takes up a new profile, if it is open. */
void annotation_update(struct browser *browser);
void annotation_scroll(struct browser *browser, int64_t rows);
