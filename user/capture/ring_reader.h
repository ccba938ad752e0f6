/*
 * Receives BPF's messages. A thread of its own empties the ring and opens what a message names at
 * once, while the process is still there, however busy the main thread is.
 */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "capture/files/find_file.h"

struct received {
	struct found_file
		found; /* MESSAGE_FILE; just root_fd for MESSAGE_JIT, path for MESSAGE_CGROUP */
	size_t size;
	uint64_t message[]; /* starts with its kind */
};

void received_destroy(struct received *received);
DEFINE_AUTOPTR(received, received_destroy)

struct ring_reader;

/*
 * As what waits nears limit_bytes, copied stacks arrive without their bytes. Past it the ring is
 * left to fill, and BPF does without us.
 */
struct ring_reader *ring_reader_create(int ring_fd, size_t limit_bytes, GError **error);
void ring_reader_destroy(struct ring_reader *reader);
/* Call once all else is open. Messages then get only a share of the descriptors that are left. */
void ring_reader_share_descriptors(struct ring_reader *reader);

/* Readable when messages wait. */
int ring_reader_fd(const struct ring_reader *reader);
/* Moves all that BPF has sent so far, in order, into a queue. Returns its size in the ring. */
size_t ring_reader_collect(struct ring_reader *reader, GQueue *queue);
