#include "capture/inbox.h"

#include <bpf/libbpf.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "sys/cgroups.h"

#define THREAD_NICENESS (-10)
/* The most that one notice holds at a time, here and in its reader. */
#define DESCRIPTORS_TO_OPEN 4

struct inbox {
	GMutex lock; /* over the ring and the queue */
	GCond collected;
	bool stopping;
	int descriptor_ceiling;
	struct ring_buffer *ring;
	GQueue letters;
	size_t waiting_bytes;
	size_t limit_bytes;
	size_t received_bytes;
	char *cgroup_root;
	int ring_fd;
	int arrived_fd;
	int stop_fd;
	GThread *thread;
};

void letter_destroy(struct letter *letter)
{
	found_file_clear(&letter->found);
	g_free(letter);
}

/* The kernel gives out the lowest free number, so a ceiling on numbers limits how many are open. */
static int next_free_descriptor(const struct inbox *inbox, int from)
{
	autoclose int fd = fcntl(inbox->ring_fd, F_DUPFD_CLOEXEC, from);

	return fd < 0 ? INT_MAX : fd;
}

/* The rest is for debug files, BPF tables, CPUs that come online, and outputs. */
void inbox_share_descriptors(struct inbox *inbox)
{
	int64_t used = next_free_descriptor(inbox, 0);
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	g_mutex_lock(&inbox->lock);
	inbox->descriptor_ceiling = used + ((int64_t)MIN(limit.rlim_cur, INT_MAX) - used) * 3 / 5;
	g_mutex_unlock(&inbox->lock);
}

static bool may_open(const struct inbox *inbox)
{
	int fd = -1;

	for (int i = 0; i < DESCRIPTORS_TO_OPEN && fd < inbox->descriptor_ceiling; i++)
		fd = next_free_descriptor(inbox, fd + 1);
	return fd < inbox->descriptor_ceiling;
}

static void open_named(struct inbox *inbox, struct letter *letter)
{
	const void *notice = letter->notice;

	if (letter->notice[0] == NOTICE_FILE)
		letter->found = may_open(inbox) ? find_file(notice) : forgo_file(notice);
	else if (letter->notice[0] == NOTICE_JIT && may_open(inbox))
		letter->found.root_fd = find_root(&((const struct jit_notice *)notice)->process);
	else if (letter->notice[0] == NOTICE_CGROUP && inbox->cgroup_root)
		letter->found.path = cgroup_path_of_id(inbox->cgroup_root,
						       ((const struct id_notice *)notice)->id);
}

static int receive(void *context, void *notice, size_t size)
{
	struct inbox *inbox = context;
	bool strip = *(uint64_t *)notice == NOTICE_STACK_COPY &&
		     inbox->waiting_bytes + size > inbox->limit_bytes / 4 * 3;

	inbox->received_bytes += size;
	if (strip)
		size = sizeof(struct stack_copy_notice);

	struct letter *letter = g_malloc(sizeof(*letter) + size);

	letter->found = (struct found_file){ .fd = -1, .root_fd = -1 };
	letter->size = size;
	memcpy(letter->notice, notice, size);
	open_named(inbox, letter);
	inbox->waiting_bytes += sizeof(GList) + sizeof(*letter) + size;
	g_queue_push_tail(&inbox->letters, letter);
	if (inbox->letters.length == 1)
		eventfd_write(inbox->arrived_fd, 1);
	return 0;
}

static void *pump(void *context)
{
	struct inbox *inbox = context;
	struct pollfd watched[] = { { inbox->ring_fd, POLLIN }, { inbox->stop_fd, POLLIN } };

	/* It runs seldom and briefly, but must not wait behind the work that we profile. */
	setpriority(PRIO_PROCESS, gettid(), THREAD_NICENESS);
	while (!watched[1].revents) {
		poll(watched, G_N_ELEMENTS(watched), -1);
		g_mutex_lock(&inbox->lock);
		while (inbox->waiting_bytes > inbox->limit_bytes && !inbox->stopping)
			g_cond_wait(&inbox->collected, &inbox->lock);
		ring_buffer__consume(inbox->ring);
		g_mutex_unlock(&inbox->lock);
	}
	return NULL;
}

struct inbox *inbox_create(int ring_fd, size_t limit_bytes, GError **error)
{
	struct inbox *inbox = g_new0(struct inbox, 1);

	inbox->ring_fd = ring_fd;
	inbox->limit_bytes = limit_bytes;
	inbox->descriptor_ceiling = INT_MAX;
	inbox->cgroup_root = cgroup_mount_point();
	inbox->arrived_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	inbox->stop_fd = eventfd(0, EFD_CLOEXEC);
	inbox->ring = ring_buffer__new(ring_fd, receive, inbox, NULL);
	if (!inbox->ring || inbox->arrived_fd < 0 || inbox->stop_fd < 0)
		error_errno(error, "cannot listen to BPF");
	else
		inbox->thread = g_thread_try_new("hotmap-inbox", pump, inbox, error);
	if (!inbox->thread)
		g_clear_pointer(&inbox, inbox_destroy);
	return inbox;
}

void inbox_destroy(struct inbox *inbox)
{
	if (inbox->thread) {
		g_mutex_lock(&inbox->lock);
		inbox->stopping = true;
		g_cond_signal(&inbox->collected);
		g_mutex_unlock(&inbox->lock);
		eventfd_write(inbox->stop_fd, 1);
		g_thread_join(inbox->thread);
	}
	g_queue_clear_full(&inbox->letters, (GDestroyNotify)letter_destroy);
	ring_buffer__free(inbox->ring);
	close_fd(&inbox->arrived_fd);
	close_fd(&inbox->stop_fd);
	g_free(inbox->cgroup_root);
	g_free(inbox);
}

int inbox_fd(const struct inbox *inbox)
{
	return inbox->arrived_fd;
}

size_t inbox_collect(struct inbox *inbox, GQueue *letters)
{
	eventfd_t arrivals;

	g_mutex_lock(&inbox->lock);
	ring_buffer__consume(inbox->ring);
	eventfd_read(inbox->arrived_fd, &arrivals);
	*letters = inbox->letters;
	g_queue_init(&inbox->letters);

	size_t received_bytes = inbox->received_bytes;

	inbox->waiting_bytes = inbox->received_bytes = 0;
	g_cond_signal(&inbox->collected);
	g_mutex_unlock(&inbox->lock);
	return received_bytes;
}
