/* What stands between the slashes of "cpu/mem-loads,ldlat=30/", and the letters after them. */
#pragma once

#include "event/event.h"

/*
 * Applies a comma-separated list of the event's PMU's aliases and format terms, and of "config",
 * "config1", "config2", "name", "period" and "freq". A term overrides an alias in any order.
 */
bool terms_apply(struct event *event, const char *terms, GError **error);

bool modifiers_are_valid(const char *letters);
/* Sets the error for letters that are not valid. */
bool modifiers_refuse(const char *letters, GError **error);
/* The letters must be valid. They add to those that the event has. */
void modifiers_apply(struct event *event, const char *letters);

/* Decimal, or hexadecimal after "0x". */
bool terms_parse_number(const char *text, uint64_t *value);
/* "r81d0" or "r0x81d0". */
bool terms_parse_raw_code(const char *text, uint64_t *code);
