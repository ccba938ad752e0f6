/* Compression into a stream, which keeps its own errors. */
#pragma once

#include <stdio.h>
#include <zlib.h>

void gzip_begin(z_stream *zip);
void gzip_add(z_stream *zip, const void *bytes, size_t size, FILE *stream);
/* Completes the file, and frees the state. */
void gzip_finish(z_stream *zip, FILE *stream);
