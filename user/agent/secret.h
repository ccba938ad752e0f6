/* Tokens and passwords, which come from files so that ps does not show them. */
#pragma once

#include "base/error.h"

/* The file's one line, new, without blanks around it. Empty lines and # comments are skipped. */
char *secret_read(const char *option, const char *path, GError **error);
/* In a time that does not depend on where they differ. */
bool secret_matches(const char *secret, const char *offered);
