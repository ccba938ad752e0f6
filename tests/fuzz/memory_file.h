/* A fuzzer's input as a file. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static inline int memory_file(const void *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	g_assert(write(fd, data, size) == (ssize_t)size);
	return fd;
}
