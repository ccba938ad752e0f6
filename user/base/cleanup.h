/* Scope guards that GLib lacks. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

/* Closes the descriptor if it is open, sets it to -1, and keeps errno. */
static inline void close_fd(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

/* `autoclose int fd = open(...)`; hand it over with g_steal_fd. */
#define autoclose __attribute__((cleanup(close_fd)))

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* Lets `g_autoptr(TYPE)` own a `struct TYPE *`. */
#define DEFINE_AUTOPTR(type, destroy)                                                              \
	typedef struct type type;                                                                  \
	G_DEFINE_AUTOPTR_CLEANUP_FUNC(type, destroy)
