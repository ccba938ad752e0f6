#include "capture/ring_reader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "sys/cgroups.h"

#define THREAD_NICENESS (-10)
/* The most that one message holds at a time, here and in its reader. */
#define DESCRIPTORS_TO_OPEN 4

struct ring_reader {
	GMutex lock; /* over the ring and the queue */
	GCond collected;
	bool stopping;
	int descriptor_ceiling;
	struct ring_buffer *ring;
	GQueue queue;
	size_t waiting_bytes;
	size_t limit_bytes;
	size_t received_bytes;
	size_t ring_bytes;
	ssize_t bytes_left; /* in this emptying of the ring */
	char *cgroup_root;
	int ring_fd;
	int arrived_fd;
	int stop_fd;
	GThread *thread;
};

void received_destroy(struct received *received)
{
	found_file_clear(&received->found);
	g_free(received);
}

/* The kernel gives out the lowest free number, so a ceiling on numbers limits how many are open. */
static int next_free_descriptor(const struct ring_reader *reader, int from)
{
	autoclose int fd = fcntl(reader->ring_fd, F_DUPFD_CLOEXEC, from);

	return fd < 0 ? INT_MAX : fd;
}

/* The rest is for debug files, BPF tables, CPUs that come online, and outputs. */
void ring_reader_share_descriptors(struct ring_reader *reader)
{
	int64_t used = next_free_descriptor(reader, 0);
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	g_mutex_lock(&reader->lock);
	reader->descriptor_ceiling = used + ((int64_t)MIN(limit.rlim_cur, INT_MAX) - used) * 3 / 5;
	g_mutex_unlock(&reader->lock);
}

static bool may_open(const struct ring_reader *reader)
{
	int fd = -1;

	for (int i = 0; i < DESCRIPTORS_TO_OPEN && fd < reader->descriptor_ceiling; i++)
		fd = next_free_descriptor(reader, fd + 1);
	return fd < reader->descriptor_ceiling;
}

static void open_named(struct ring_reader *reader, struct received *received)
{
	const void *message = received->message;

	if (received->message[0] == MESSAGE_FILE)
		received->found = may_open(reader) ? find_file(message) : forgo_file(message);
	else if (received->message[0] == MESSAGE_JIT && may_open(reader))
		received->found.root_fd =
			find_root(&((const struct jit_message *)message)->process);
	else if (received->message[0] == MESSAGE_CGROUP && reader->cgroup_root)
		received->found.path = cgroup_path_of_id(reader->cgroup_root,
							 ((const struct id_message *)message)->id);
}

static int receive(void *context, void *message, size_t size)
{
	struct ring_reader *reader = context;
	bool strip = *(uint64_t *)message == MESSAGE_STACK_COPY &&
		     reader->waiting_bytes + size > reader->limit_bytes / 4 * 3;

	reader->received_bytes += size;
	reader->bytes_left -= (ssize_t)size;
	if (strip)
		size = sizeof(struct stack_copy_message);

	struct received *received = g_malloc(sizeof(*received) + size);

	received->found = (struct found_file){ .fd = -1, .root_fd = -1 };
	received->size = size;
	memcpy(received->message, message, size);
	open_named(reader, received);
	reader->waiting_bytes += sizeof(GList) + sizeof(*received) + size;
	g_queue_push_tail(&reader->queue, received);
	if (reader->queue.length == 1)
		eventfd_write(reader->arrived_fd, 1);
	return reader->bytes_left > 0 ? 0 : -EAGAIN;
}

/* Takes at least all that the ring holds now. False if more kept coming. */
static bool empty_ring(struct ring_reader *reader)
{
	reader->bytes_left = (ssize_t)reader->ring_bytes;
	return ring_buffer__consume(reader->ring) >= 0;
}

static void *read_ring(void *context)
{
	struct ring_reader *reader = context;
	struct pollfd watched[] = { { reader->ring_fd, POLLIN }, { reader->stop_fd, POLLIN } };

	/* It runs seldom and briefly, but must not wait behind the work that we profile. */
	setpriority(PRIO_PROCESS, gettid(), THREAD_NICENESS);
	while (!watched[1].revents) {
		poll(watched, G_N_ELEMENTS(watched), -1);
		g_mutex_lock(&reader->lock);
		while (reader->waiting_bytes > reader->limit_bytes && !reader->stopping)
			g_cond_wait(&reader->collected, &reader->lock);

		bool is_empty = empty_ring(reader);

		g_mutex_unlock(&reader->lock);
		/* The lock is not fair, so the main thread needs a moment to take it. */
		if (!is_empty)
			g_usleep(1000);
	}
	return NULL;
}

struct ring_reader *ring_reader_create(int ring_fd, size_t limit_bytes, GError **error)
{
	struct ring_reader *reader = g_new0(struct ring_reader, 1);
	struct bpf_map_info ring = {};

	bpf_obj_get_info_by_fd(ring_fd, &ring, &(uint32_t){ sizeof(ring) });
	reader->ring_bytes = ring.max_entries;
	reader->ring_fd = ring_fd;
	reader->limit_bytes = limit_bytes;
	reader->descriptor_ceiling = INT_MAX;
	reader->cgroup_root = cgroup_mount_point();
	reader->arrived_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	reader->stop_fd = eventfd(0, EFD_CLOEXEC);
	reader->ring = ring_buffer__new(ring_fd, receive, reader, NULL);
	if (!reader->ring || reader->arrived_fd < 0 || reader->stop_fd < 0)
		error_errno(error, "cannot listen to BPF");
	else
		reader->thread = g_thread_try_new("hotmap-ring", read_ring, reader, error);
	if (!reader->thread)
		g_clear_pointer(&reader, ring_reader_destroy);
	return reader;
}

void ring_reader_destroy(struct ring_reader *reader)
{
	if (reader->thread) {
		g_mutex_lock(&reader->lock);
		reader->stopping = true;
		g_cond_signal(&reader->collected);
		g_mutex_unlock(&reader->lock);
		eventfd_write(reader->stop_fd, 1);
		g_thread_join(reader->thread);
	}
	g_queue_clear_full(&reader->queue, (GDestroyNotify)received_destroy);
	ring_buffer__free(reader->ring);
	close_fd(&reader->arrived_fd);
	close_fd(&reader->stop_fd);
	g_free(reader->cgroup_root);
	g_free(reader);
}

int ring_reader_fd(const struct ring_reader *reader)
{
	return reader->arrived_fd;
}

size_t ring_reader_collect(struct ring_reader *reader, GQueue *queue)
{
	eventfd_t arrivals;

	g_mutex_lock(&reader->lock);
	empty_ring(reader);
	eventfd_read(reader->arrived_fd, &arrivals);
	*queue = reader->queue;
	g_queue_init(&reader->queue);

	size_t received_bytes = reader->received_bytes;

	reader->waiting_bytes = reader->received_bytes = 0;
	g_cond_signal(&reader->collected);
	g_mutex_unlock(&reader->lock);
	return received_bytes;
}
