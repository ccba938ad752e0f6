#include "profile/cgroup_labels.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define HEX "0123456789abcdef"
#define CONTAINER_ID_LENGTH 64
#define POD_UID_LENGTH 36
#define STATIC_POD_UID_LENGTH 32

/*
 * "ID" or "RUNTIME-ID" with the cgroupfs driver, and "RUNTIME-ID.scope" with systemd's. Where only
 * the kubelet has the latter, containerd makes one folder, "SLICE:RUNTIME:ID".
 */
static bool read_container(const char *name, struct cgroup_labels *labels)
{
	const char *separator = strrchr(name, ':') ?: strrchr(name, '-');
	const char *id = separator ? separator + 1 : name;
	const char *rest = id + strspn(id, HEX);

	if (rest - id != CONTAINER_ID_LENGTH || (*rest && strcmp(rest, ".scope") != 0))
		return false;
	g_strlcpy(labels->container_id, id, sizeof(labels->container_id));
	return true;
}

/* "podUID", or "kubepods-CLASS-podUID.slice", where underscores stand for dashes. */
static void read_pod(const char *name, struct cgroup_labels *labels)
{
	const char *inside = strstr(name, "-pod");
	const char *uid = g_str_has_prefix(name, "pod") ? name + 3 : inside ? inside + 4 : "";
	size_t length = strspn(uid, HEX "-_");

	if (length != POD_UID_LENGTH && length != STATIC_POD_UID_LENGTH)
		return;
	g_strlcpy(labels->pod_uid, uid, length + 1);
	g_strdelimit(labels->pod_uid, "_", '-');
}

struct cgroup_labels cgroup_labels_of(const char *path)
{
	g_auto(GStrv) names = g_strsplit(path ? path : "", "/", -1);
	struct cgroup_labels labels = {};

	for (char **name = names; *name; name++) {
		read_pod(*name, &labels);
		if (read_container(*name, &labels))
			continue;
		/* No unit has a longer name, and a cut could fall inside a character. */
		if (strlen(*name) < sizeof(labels.unit) &&
		    (g_str_has_suffix(*name, ".service") || g_str_has_suffix(*name, ".scope")))
			g_strlcpy(labels.unit, *name, sizeof(labels.unit));
	}
	return labels;
}
