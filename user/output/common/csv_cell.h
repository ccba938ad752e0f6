#pragma once

#include <stdio.h>

/*
 * Writes text as one CSV cell, without a comma. Text that a spreadsheet would take for a formula
 * gets a leading apostrophe, so write numbers directly. NULL is an empty cell.
 */
void csv_cell_write(const char *text, FILE *stream);
