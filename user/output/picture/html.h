/* The interactive page: one file that loads nothing. Its sources are in web/. */
#pragma once

#include "output/common/writer.h"

profile_writer html_write;

/* A new value for a Content-Security-Policy header. The page carries the same in a <meta>. */
char *html_security_policy(void);

/* For other pages. A new SHA-256 in base64, by which a policy names a script or a style. */
char *html_digest(const char *text);
/* All up to and including <body>. The arguments are markup. */
void html_write_head(const char *title, const char *policy, const char *css, FILE *stream);
