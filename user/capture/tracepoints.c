#include "capture/tracepoints.h"

#include <bpf/bpf.h>

struct tracepoints {
	int links[MAX_EVENTS];
	unsigned int count;
};

void tracepoints_configure(struct sampler_bpf *bpf, const GPtrArray *events)
{
	bool any = false;

	for (guint i = 0; i < events->len; i++)
		any |= event_is_tracepoint(events->pdata[i]);
	bpf_program__set_autoload(bpf->progs.on_tracepoint, any);
}

/* The link keeps the perf event open. */
static int attach(const struct sampler_bpf *bpf, struct event *event, uint32_t index,
		  GError **error)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = index);

	event->attr.disabled = true;

	autoclose int fd = event_open(event, 0, -1, -1, 0, error);

	if (fd < 0)
		return -1;

	int link = bpf_link_create(bpf_program__fd(bpf->progs.on_tracepoint), fd, BPF_PERF_EVENT,
				   &options);

	if (link == -EEXIST)
		error_usage(error, "the event %s is named twice; give it once", event->name);
	else if (link < 0)
		error_errno(error, "cannot attach BPF to %s%s", event->name,
			    link == -EINVAL ? " (a kprobe or uprobe can only be counted, with "
					      "'hotmap stat')"
					    : "");
	return link;
}

struct tracepoints *tracepoints_attach(const struct sampler_bpf *bpf, const GPtrArray *events,
				       GError **error)
{
	struct tracepoints *tracepoints = g_new0(struct tracepoints, 1);

	for (guint i = 0; i < events->len; i++) {
		if (!event_is_tracepoint(events->pdata[i]))
			continue;

		int link = attach(bpf, events->pdata[i], i, error);

		if (link < 0) {
			tracepoints_detach(tracepoints);
			return NULL;
		}
		tracepoints->links[tracepoints->count++] = link;
	}
	return tracepoints;
}

void tracepoints_detach(struct tracepoints *tracepoints)
{
	for (unsigned int i = 0; i < tracepoints->count; i++)
		close(tracepoints->links[i]);
	g_free(tracepoints);
}
