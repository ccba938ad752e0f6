/*
 * The driver tells how far the hardware has written only when its buffer reaches a mark, or when
 * the event stops. So each round stops the events for a moment. The kernel's records come from
 * other events, which do not stop. Those of switches may be a flood, so they end once it is seen
 * that samples name their own threads.
 */
#include "live/spe/buffers.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/quantity.h"
#include "event/event.h"
#include "input/perfdata/sample.h"
#include "input/spe/clock.h"
#include "input/spe/losses.h"
#include "sys/cpus.h"

#define MOST_AUX_BYTES (2 * MIB)
#define LEAST_AUX_BYTES (32 * KIB)
/* Each is stopped in every round. With more, whole CPUs are sampled. */
#define MOST_THREAD_EVENTS 1024
/* A mapping with the longest path. A ring with less room may have dropped a record. */
#define MOST_KERNEL_RECORD_BYTES (PATH_MAX + 128)
#define RECORD_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

/* The events that share a CPU's buffers. */
enum role {
	FOR_SAMPLES,
	FOR_CHANGES,
	FOR_SWITCHES,
	ROLES,
};

enum placement {
	ON_COMMAND,
	ON_THREADS,
	ON_CGROUP,
	ON_CPUS,
};

/* A task may change on any CPU, so one that is not sampled still has a ring for that. */
struct cpu_buffer {
	struct buffered_sample common; /* what all its samples have */
	GArray *fds[ROLES];	       /* of int */
	enum role first_role;	       /* whose first event owns the memory */
	struct perf_event_mmap_page *ring;
	uint8_t *aux;
	uint64_t latest_time;	       /* of the ring's records */
	uint64_t gap_time;	       /* of the last one before the latest gap */
	bool had_gap, told_truncation; /* since the last round */
	GArray *partial_ends; /* of uint64_t: where in the AUX buffer a record was cut off */
};

struct spe_buffers {
	struct spe_buffers_options options;
	struct event *changes, *switches;
	enum placement placement;
	uint64_t aux_bytes; /* of each CPU, whose ring has half as many */
	GPtrArray *cpus;    /* struct cpu_buffer */
	int epoll_fd;
	bool is_running;
	uint8_t record[UINT16_MAX];
};

static uint64_t ring_bytes(uint64_t aux_bytes)
{
	return aux_bytes / 2;
}

static uint64_t cpu_bytes(uint64_t aux_bytes)
{
	return getpagesize() + ring_bytes(aux_bytes) + aux_bytes;
}

static uint64_t least_aux_bytes(void)
{
	return MAX(LEAST_AUX_BYTES, 2UL * getpagesize());
}

static GArray *fds_create(void)
{
	GArray *fds = g_array_new(false, false, sizeof(int));

	g_array_set_clear_func(fds, (GDestroyNotify)close_fd);
	return fds;
}

static void close_cpus(struct spe_buffers *buffers)
{
	for (guint i = 0; i < buffers->cpus->len; i++) {
		struct cpu_buffer *cpu = buffers->cpus->pdata[i];

		if (cpu->aux)
			munmap(cpu->aux, buffers->aux_bytes);
		if (cpu->ring)
			munmap(cpu->ring, getpagesize() + ring_bytes(buffers->aux_bytes));
		for (int role = 0; role < ROLES; role++)
			g_array_unref(cpu->fds[role]);
		g_array_unref(cpu->partial_ends);
	}
	g_ptr_array_set_size(buffers->cpus, 0);
}

static void *map(int fd, uint64_t offset, uint64_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);

	return memory == MAP_FAILED ? NULL : memory;
}

/* In memory that we may write, the kernel overwrites nothing that we have not read. */
static bool map_buffers(const struct spe_buffers *buffers, struct cpu_buffer *cpu, int fd)
{
	uint64_t offset = getpagesize() + ring_bytes(buffers->aux_bytes);

	cpu->ring = map(fd, 0, offset);
	if (!cpu->ring || cpu->first_role != FOR_SAMPLES)
		return cpu->ring;
	cpu->ring->aux_offset = offset;
	cpu->ring->aux_size = buffers->aux_bytes;
	cpu->aux = map(fd, offset, buffers->aux_bytes);
	return cpu->aux;
}

static void prepare(const struct spe_buffers *buffers, struct perf_event_attr *attr)
{
	const struct target *target = buffers->options.scope->target;

	attr->disabled = attr->sample_id_all = true;
	attr->sample_type = RECORD_FIELDS;
	attr->enable_on_exec = buffers->placement == ON_COMMAND;
	attr->inherit = buffers->placement == ON_COMMAND ||
			(buffers->placement == ON_THREADS && !target->tids->len);
	attr->inherit_thread =
		attr->inherit && buffers->placement == ON_THREADS && !target->children;
	attr->watermark = true;
	attr->wakeup_watermark = ring_bytes(buffers->aux_bytes) / 4;
	attr->aux_watermark = buffers->aux_bytes / 4;
}

/* On failure errno says why. */
static bool open_one(struct spe_buffers *buffers, struct cpu_buffer *cpu, enum role role, int owner,
		     GError **error)
{
	struct event *events[ROLES] = { buffers->options.events->pdata[cpu->common.event],
					buffers->changes, buffers->switches };
	struct event *event = events[role];

	prepare(buffers, &event->attr);

	int fd = event_open(event, owner, (int)cpu->common.cpu, -1,
			    buffers->placement == ON_CGROUP ? PERF_FLAG_PID_CGROUP : 0, error);

	if (fd < 0)
		return false;
	g_array_append_val(cpu->fds[role], fd);
	if (!cpu->ring && !map_buffers(buffers, cpu, fd))
		return error_errno(error, "cannot map SPE's buffer (raise 'ulimit -l')");

	int first_fd = g_array_index(cpu->fds[cpu->first_role], int, 0);

	if (fd != first_fd && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, first_fd) < 0)
		return error_errno(error, "cannot share SPE's buffer");
	return role != cpu->first_role ||
	       epoll_ctl(buffers->epoll_fd, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ EPOLLIN, { .fd = fd } }) == 0 ||
	       error_errno(error, "cannot wait for SPE's buffer");
}

/* -1 if the CPU is not sampled. */
static int event_index_of(const struct spe_buffers_options *options, int cpu)
{
	const GArray *wanted = options->scope->target->cpus;

	for (guint i = 0; i < options->events->len; i++)
		if (event_runs_on(options->events->pdata[i], cpu) &&
		    (!wanted->len || cpus_contain(wanted, cpu)))
			return (int)i;
	return -1;
}

/* An owner is a thread, a cgroup's descriptor, or -1. */
static bool open_cpus(struct spe_buffers *buffers, const GArray *numbers, const int *owners,
		      size_t owner_count, GError **error)
{
	for (guint i = 0; i < numbers->len; i++) {
		int number = g_array_index(numbers, int, i);
		int index = event_index_of(&buffers->options, number);
		struct cpu_buffer *cpu = g_new(struct cpu_buffer, 1);

		*cpu = (struct cpu_buffer){
			{ .midr = machine_midr(buffers->changes->machine, number),
			  number,
			  MAX(index, 0) },
			{ fds_create(), fds_create(), fds_create() },
			index < 0 ? FOR_CHANGES : FOR_SAMPLES,
			.partial_ends = g_array_new(false, false, sizeof(uint64_t)),
		};
		g_ptr_array_add(buffers->cpus, cpu);
		for (size_t j = 0; j < owner_count; j++)
			for (int role = 0; role < ROLES; role++)
				if ((index >= 0 || role == FOR_CHANGES) &&
				    !open_one(buffers, cpu, role, owners[j], error))
					return false;
	}
	return true;
}

/* A process that may lock little memory gets smaller buffers. */
static bool place(struct spe_buffers *buffers, enum placement placement, const GArray *cpus,
		  const int *owners, size_t owner_count, GError **error)
{
	buffers->placement = placement;
	for (;; buffers->aux_bytes /= 2) {
		g_autoptr(GError) failure = NULL;

		if (open_cpus(buffers, cpus, owners, owner_count, &failure))
			return true;

		const struct cpu_buffer *last = buffers->cpus->pdata[buffers->cpus->len - 1];
		bool is_too_large =
			last->fds[last->first_role]->len &&
			(!last->ring || (last->first_role == FOR_SAMPLES && !last->aux));

		close_cpus(buffers);
		if (!is_too_large || buffers->aux_bytes == least_aux_bytes()) {
			g_propagate_error(error, g_steal_pointer(&failure));
			return false;
		}
	}
}

/* A thread born meanwhile may not have inherited the events, so that spoils the attempt. */
static bool place_on_threads(struct spe_buffers *buffers, const GArray *cpus)
{
	g_autoptr(GArray) tids = scope_threads(buffers->options.scope);

	if (!tids->len || (uint64_t)tids->len * cpus->len > MOST_THREAD_EVENTS ||
	    !place(buffers, ON_THREADS, cpus, (int *)tids->data, tids->len, NULL))
		return false;
	if (scope_has_no_new_threads(buffers->options.scope, tids))
		return true;
	close_cpus(buffers);
	return false;
}

/* A CPU takes one SPE event for all its tasks, so several cgroups cannot each have theirs. */
static bool place_events(struct spe_buffers *buffers, const GArray *cpus, GError **error)
{
	const struct scope *scope = buffers->options.scope;
	const struct target *target = scope->target;

	if (target_follows_command(target))
		return place(buffers, ON_COMMAND, cpus, &(int){ child_pid(scope->child) }, 1,
			     error);
	if ((target->pids->len || target->tids->len) && place_on_threads(buffers, cpus))
		return true;
	if (scope->cgroup_fds->len == 1 &&
	    place(buffers, ON_CGROUP, cpus, (int *)scope->cgroup_fds->data, 1, NULL))
		return true;
	return place(buffers, ON_CPUS, cpus, &(int){ -1 }, 1, error);
}

/* One that takes no samples. Errors name it as they do SPE's. */
static struct event *create_silent_event(const struct event *spe)
{
	struct event *event = event_create(spe->machine, NULL);

	event->name = g_strdup(spe->name);
	event->attr.type = PERF_TYPE_SOFTWARE;
	event->attr.config = PERF_COUNT_SW_DUMMY;
	event->attr.exclude_kernel = true;
	return event;
}

static bool set_up(struct spe_buffers *buffers, GError **error)
{
	const struct spe_buffers_options *options = &buffers->options;
	const struct perf_event_attr *attr = &buffers->changes->attr;
	g_autoptr(GArray) cpus = cpus_online();
	bool samples_any = false;

	for (guint i = 0; i < cpus->len; i++)
		samples_any |= event_index_of(options, g_array_index(cpus, int, i)) >= 0;
	if (!samples_any)
		return error_failed(error, "no CPU of -C is online and has SPE; choose others, or "
					   "use --source timer");
	buffers->aux_bytes = MOST_AUX_BYTES;
	while (buffers->aux_bytes > least_aux_bytes() &&
	       cpus->len * cpu_bytes(buffers->aux_bytes) > options->usual_bytes)
		buffers->aux_bytes /= 2;
	if (cpus->len * cpu_bytes(buffers->aux_bytes) > options->most_bytes)
		return error_usage(error,
				   "--memory is too small for SPE's buffers on %u CPUs, which take "
				   "%luK; give at least six times that",
				   cpus->len, cpus->len * cpu_bytes(buffers->aux_bytes) / KIB);
	return place_events(buffers, cpus, error) &&
	       recording_add_event(options->recording, cursor_over(attr, sizeof(*attr)),
				   (struct cursor){}, error);
}

struct spe_buffers *spe_buffers_create(const struct spe_buffers_options *options, GError **error)
{
	struct spe_buffers *buffers = g_new0(struct spe_buffers, 1);

	buffers->options = *options;
	buffers->changes = create_silent_event(options->events->pdata[0]);
	buffers->switches = create_silent_event(options->events->pdata[0]);
	buffers->switches->attr.context_switch = true;

	struct perf_event_attr *attr = &buffers->changes->attr;

	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = true;
	attr->mmap_data = options->data_mappings;
	buffers->cpus = g_ptr_array_new_with_free_func(g_free);
	buffers->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (set_up(buffers, error))
		return buffers;
	spe_buffers_destroy(buffers);
	return NULL;
}

void spe_buffers_destroy(struct spe_buffers *buffers)
{
	close_cpus(buffers);
	g_ptr_array_unref(buffers->cpus);
	event_destroy(buffers->changes);
	event_destroy(buffers->switches);
	close_fd(&buffers->epoll_fd);
	g_free(buffers);
}

uint64_t spe_buffers_bytes(const struct spe_buffers *buffers)
{
	return buffers->cpus->len * cpu_bytes(buffers->aux_bytes);
}

bool spe_buffers_follow_tasks(const struct spe_buffers *buffers)
{
	return buffers->placement == ON_COMMAND || buffers->placement == ON_THREADS;
}

bool spe_buffers_follow_cgroup(const struct spe_buffers *buffers)
{
	return buffers->placement == ON_CGROUP;
}

static void switch_fds(const GArray *fds, unsigned long request)
{
	for (guint i = 0; i < fds->len; i++)
		ioctl(g_array_index(fds, int, i), request, 0);
}

static void switch_all(const struct spe_buffers *buffers, unsigned long request)
{
	for (guint i = 0; i < buffers->cpus->len; i++) {
		const struct cpu_buffer *cpu = buffers->cpus->pdata[i];

		for (int role = ROLES; role-- > 0;)
			switch_fds(cpu->fds[role], request);
	}
}

void spe_buffers_start(struct spe_buffers *buffers)
{
	buffers->is_running = true;
	if (buffers->placement != ON_COMMAND)
		switch_all(buffers, PERF_EVENT_IOC_ENABLE);
}

void spe_buffers_stop(struct spe_buffers *buffers)
{
	buffers->is_running = false;
	switch_all(buffers, PERF_EVENT_IOC_DISABLE);
}

void spe_buffers_end_switches(struct spe_buffers *buffers)
{
	for (guint i = 0; i < buffers->cpus->len; i++)
		g_array_set_size(((struct cpu_buffer *)buffers->cpus->pdata[i])->fds[FOR_SWITCHES],
				 0);
}

int spe_buffers_fd(const struct spe_buffers *buffers)
{
	return buffers->epoll_fd;
}

static uint64_t load_head(const __u64 *head)
{
	return __atomic_load_n(head, __ATOMIC_ACQUIRE);
}

/* A wake-up is used up by the first poll that sees it, so the buffers themselves are asked. */
bool spe_buffers_are_due(struct spe_buffers *buffers)
{
	struct epoll_event ready[64];

	/* The event of a thread that has exited would be ready for ever. */
	for (int i = epoll_wait(buffers->epoll_fd, ready, G_N_ELEMENTS(ready), 0); i-- > 0;)
		if (ready[i].events & EPOLLHUP)
			epoll_ctl(buffers->epoll_fd, EPOLL_CTL_DEL, ready[i].data.fd, NULL);
	for (guint i = 0; i < buffers->cpus->len; i++) {
		const struct perf_event_mmap_page *ring =
			((struct cpu_buffer *)buffers->cpus->pdata[i])->ring;

		if (load_head(&ring->data_head) - ring->data_tail >= ring->data_size / 8 ||
		    load_head(&ring->aux_head) - ring->aux_tail >= buffers->aux_bytes / 8)
			return true;
	}
	return false;
}

static void copy_from_ring(const struct perf_event_mmap_page *ring, uint64_t position, void *copy,
			   size_t size)
{
	const uint8_t *data = (const uint8_t *)ring + ring->data_offset;
	size_t offset = position % ring->data_size, first = MIN(size, ring->data_size - offset);

	memcpy(copy, data + offset, first);
	memcpy((uint8_t *)copy + first, data, size - first);
}

/* The kernel tells of a gap only at its end, which may be rounds later. */
static void add_gap(struct cpu_buffer *cpu, struct record_order *order, GTree *lost)
{
	struct record gap = { { PERF_RECORD_LOST, 0, sizeof(gap.header) + sizeof(cpu->common.cpu) },
			      cursor_over(&cpu->common.cpu, sizeof(cpu->common.cpu)) };

	tally_add(lost, LOST_SPE_RING_FULL, cpu->gap_time != cpu->latest_time);
	cpu->gap_time = cpu->latest_time;
	cpu->had_gap = true;
	record_order_add(order, &gap, cpu->latest_time);
}

static void take_aux_record(struct cpu_buffer *cpu, struct cursor body, GTree *lost)
{
	uint64_t end = cursor_u64(&body);

	end += cursor_u64(&body);

	uint64_t flags = cursor_u64(&body);

	spe_count_flags(lost, flags);
	cpu->told_truncation |= flags & PERF_AUX_FLAG_TRUNCATED;
	if (flags & PERF_AUX_FLAG_PARTIAL)
		g_array_append_val(cpu->partial_ends, end);
}

static void read_ring(struct spe_buffers *buffers, struct cpu_buffer *cpu,
		      struct record_order *order, GTree *lost)
{
	struct perf_event_mmap_page *ring = cpu->ring;
	uint64_t head = load_head(&ring->data_head);
	bool is_full = ring->data_size - (head - ring->data_tail) < MOST_KERNEL_RECORD_BYTES;
	struct record record;

	for (uint64_t at = ring->data_tail; at < head; at += record.header.size) {
		copy_from_ring(ring, at, &record.header, sizeof(record.header));
		record.body =
			cursor_over(buffers->record, record.header.size - sizeof(record.header));
		copy_from_ring(ring, at + sizeof(record.header), buffers->record, record.body.left);
		if (record.header.type == PERF_RECORD_LOST) {
			add_gap(cpu, order, lost);
		} else if (record.header.type == PERF_RECORD_AUX) {
			take_aux_record(cpu, record.body, lost);
		} else {
			cpu->latest_time = record_time(buffers->options.recording, &record);
			record_order_add(order, &record, cpu->latest_time);
		}
	}
	__atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
	if (is_full)
		add_gap(cpu, order, lost);
}

static struct tick_clock read_clock(const volatile struct perf_event_mmap_page *ring)
{
	struct tick_clock clock;
	uint32_t version;

	do {
		version = __atomic_load_n(&ring->lock, __ATOMIC_ACQUIRE);
		clock = (struct tick_clock){ ring->time_shift,
					     ring->cap_user_time_zero ? ring->time_mult : 0,
					     ring->time_zero, ring->time_cycles,
					     ring->cap_user_time_short ? ring->time_mask : 0 };
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (version != ring->lock);
	return clock;
}

static void read_samples(const struct cpu_buffer *cpu, struct cursor input,
			 struct record_order *order, GTree *lost)
{
	struct tick_clock clock = read_clock(cpu->ring);
	struct buffered_sample sample = cpu->common;
	struct record record = { { PERF_RECORD_SAMPLE, 0, sizeof(record.header) + sizeof(sample) },
				 cursor_over(&sample, sizeof(sample)) };

	while (input.left) {
		enum spe_outcome outcome = spe_read(&input, &sample.record);

		spe_count_outcome(lost, outcome);
		if (outcome == SPE_RECORD)
			record_order_add(order, &record,
					 tick_clock_time(&clock, sample.record.ticks)
						 ?: cpu->latest_time);
	}
}

/* No record goes round the end of the buffer. */
static void read_aux(struct cpu_buffer *cpu, uint64_t head, struct record_order *order, GTree *lost)
{
	struct perf_event_mmap_page *ring = cpu->ring;
	GArray *ends = cpu->partial_ends;

	for (uint64_t at = ring->aux_tail, end; at < head; at = end) {
		uint64_t offset = at % ring->aux_size;

		while (ends->len && g_array_index(ends, uint64_t, 0) <= at)
			g_array_remove_index(ends, 0);
		end = MIN(head, at - offset + ring->aux_size);
		if (ends->len)
			end = MIN(end, g_array_index(ends, uint64_t, 0));
		read_samples(cpu, cursor_over(cpu->aux + offset, end - at), order, lost);
	}
	__atomic_store_n(&ring->aux_tail, head, __ATOMIC_RELEASE);
}

static void drain_cpu(struct spe_buffers *buffers, struct cpu_buffer *cpu,
		      struct record_order *order, GTree *lost)
{
	switch_fds(cpu->fds[FOR_SAMPLES], PERF_EVENT_IOC_DISABLE);

	uint64_t head = load_head(&cpu->ring->aux_head);
	uint64_t room = buffers->aux_bytes - (head - cpu->ring->aux_tail);

	if (buffers->is_running && room > buffers->aux_bytes / 2)
		switch_fds(cpu->fds[FOR_SAMPLES], PERF_EVENT_IOC_ENABLE);
	read_ring(buffers, cpu, order, lost);
	read_aux(cpu, head, order, lost);
	/* The record that told of it may have been in the gap. */
	if (cpu->had_gap && !cpu->told_truncation && room <= getpagesize() + SPE_MOST_RECORD_BYTES)
		spe_count_flags(lost, PERF_AUX_FLAG_TRUNCATED);
	cpu->had_gap = cpu->told_truncation = false;
	/* For a buffer that was short of room, and for a child born while its parent's was off. */
	if (buffers->is_running)
		switch_fds(cpu->fds[FOR_SAMPLES], PERF_EVENT_IOC_ENABLE);
}

/* All samples that are older than the records of the first pass come in the second. */
void spe_buffers_drain(struct spe_buffers *buffers, struct record_order *order, GTree *lost)
{
	for (guint i = 0; i < buffers->cpus->len; i++)
		read_ring(buffers, buffers->cpus->pdata[i], order, lost);

	uint64_t whole_until = order->latest_time;

	for (guint i = 0; i < buffers->cpus->len; i++)
		drain_cpu(buffers, buffers->cpus->pdata[i], order, lost);
	record_order_deliver(order, whole_until);
}
