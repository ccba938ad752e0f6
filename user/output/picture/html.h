/* The interactive page: one file that loads nothing. Its sources are in web/. */
#pragma once

#include "output/common/writer.h"

profile_writer html_write;

/*
 * The same in steps, for a page of both kinds of profile. It needs at least one. `agent` is NULL,
 * or an Agent of web/profile.d.ts.
 */
void html_begin(FILE *stream);
void html_add_profile(const struct profile *profile, const struct view *view, FILE *stream);
void html_end(json_object *agent, FILE *stream);

/* A new value for a Content-Security-Policy header. The page carries the same in a <meta>. */
char *html_security_policy(void);

/* For other pages. A new SHA-256 in base64, by which a policy names a script or a style. */
char *html_digest(const char *text);
/* All up to and including <body>. The arguments are markup. */
void html_write_head(const char *title, const char *policy, const char *css, FILE *stream);
