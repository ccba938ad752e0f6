/* Text that others chose, made safe to show; and numbers for people. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether text is valid UTF-8 with no control or direction-changing character. */
bool text_is_printable(const char *text);
/* A new string in which each other byte or character is U+FFFD. */
char *text_printable(const char *text);

struct number_text {
	char text[32];
};

/* 48211 gives "48,211". The result lives until the end of the caller's statement. */
#define COUNT_TEXT(count) (text_of_count(count).text)
struct number_text text_of_count(uint64_t count);
