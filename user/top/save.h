#pragma once

#include "top/browser.h"

/*
 * Saves what the browser shows under the name that the user typed, and says what came of it. A name
 * that implies a format gets the samples behind the rows; any other gets the rows as text.
 */
void save_view(struct browser *browser);
