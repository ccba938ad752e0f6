/* The interactive page: one file that loads nothing. Its sources are in web/. */
#pragma once

#include "output/common/writer.h"

profile_writer html_write;

/* A new value for a Content-Security-Policy header. The page carries the same in a <meta>. */
char *html_security_policy(void);
