#include "profile/otlp/attributes.h"

static const struct {
	const char *key;
	bool is_of_resource;
} conventions[LABEL_COUNT] = {
	[LABEL_PID] = { "process.pid", true },
	[LABEL_PROCESS] = { "process.executable.name", true },
	[LABEL_CGROUP] = { "process.linux.cgroup", true },
	[LABEL_UNIT] = { NULL, true },
	[LABEL_CONTAINER_ID] = { "container.id", true },
	[LABEL_POD_UID] = { "k8s.pod.uid", true },
	[LABEL_NAMESPACE] = { "k8s.namespace.name", true },
	[LABEL_POD] = { "k8s.pod.name", true },
	[LABEL_CONTAINER] = { "k8s.container.name", true },
	[LABEL_TID] = { "thread.id" },
	[LABEL_THREAD] = { "thread.name" },
	[LABEL_CPU] = { "cpu.logical_number" },
};

const char *otlp_label_key(enum pprof_label name)
{
	static const char *own[LABEL_COUNT];

	if (conventions[name].key)
		return conventions[name].key;
	if (g_once_init_enter(&own[name]))
		g_once_init_leave(&own[name],
				  g_strconcat("hotmap.", pprof_label_names[name], NULL));
	return own[name];
}

bool otlp_label_is_of_resource(enum pprof_label name)
{
	return conventions[name].is_of_resource;
}
