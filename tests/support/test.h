/* cmocka, after the headers that it needs. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* A test whose state is a literal path, which is also part of its name. */
#define TEST_ON(test, path) ((struct CMUnitTest){ #test ": " path, test, NULL, NULL, path })
