/* Text that others chose, made safe to show; and numbers for people. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether text is valid UTF-8 with no control or direction-changing character. */
bool text_is_printable(const char *text);
/* A new string in which each other byte or character is U+FFFD. */
char *text_printable(const char *text);

/* Some editors start a file with it. */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
/* The length of the byte order mark that the text starts with, or 0. */
size_t text_mark_length(const char *text);

/* strcmp, as a GTree takes it. */
int text_compare(const void *one, const void *other, void *unused);

struct number_text {
	char text[32];
};

/* 48211 gives "48,211". The result lives until the end of the caller's statement. */
#define COUNT_TEXT(count) (text_of_count(count).text)
struct number_text text_of_count(uint64_t count);
/* Nanoseconds to three digits, as "4.21 ms" or "81.2 s". It lives as long. */
#define TIME_TEXT(ns) (text_of_time(ns).text)
struct number_text text_of_time(uint64_t ns);
