/*
 * Receives BPF's notices. A thread of its own empties the ring and opens what a notice names at
 * once, while the process is still there, however busy the main thread is.
 */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "capture/find_file.h"

struct letter {
	struct found_file
		found; /* NOTICE_FILE; just root_fd for NOTICE_JIT, path for NOTICE_CGROUP */
	size_t size;
	uint64_t notice[]; /* starts with its kind */
};

void letter_destroy(struct letter *letter);
DEFINE_AUTOPTR(letter, letter_destroy)

struct inbox;

/*
 * As what waits nears limit_bytes, copied stacks arrive without their bytes. Past it the ring is
 * left to fill, and BPF does without us.
 */
struct inbox *inbox_create(int ring_fd, size_t limit_bytes, GError **error);
void inbox_destroy(struct inbox *inbox);
/* Call once all else is open. Notices then get only a share of the descriptors that are left. */
void inbox_share_descriptors(struct inbox *inbox);

/* Readable when letters wait. */
int inbox_fd(const struct inbox *inbox);
/* Moves all that BPF has sent so far, in order, into a queue. Returns its size in the ring. */
size_t inbox_collect(struct inbox *inbox, GQueue *letters);
