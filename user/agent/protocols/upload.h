/* One window, as the requests that carry it. */
#pragma once

#include "output/common/writer.h"

struct upload {
	char *query;	   /* NULL if there is none */
	GPtrArray *bodies; /* GBytes; none if the window has no samples */
};

struct upload *upload_create(void);
void upload_destroy(struct upload *upload);
DEFINE_AUTOPTR(upload, upload_destroy)

/* Adds the samples in as many requests as servers need by default. The writer must make gzip. */
bool upload_add(struct upload *upload, profile_writer *write, const struct profile *profile,
		GError **error);
