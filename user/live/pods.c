#include "live/pods.h"

#include "base/notice.h"
#include "profile/cgroup_labels.h"

/* The kubelet cuts a link's name to 255 bytes, so only the start of a container's ID is used. */
#define SHORT_ID_LENGTH 12
#define POD_FOLDER "^(?<namespace>[a-z0-9-]+)_(?<pod>[a-z0-9.-]+)_(?<id>[0-9a-f-]{32,36})\\z"
#define CONTAINER_LINK                                                                             \
	"^(?<pod>[a-z0-9.-]+)_(?<namespace>[a-z0-9-]+)_(?<container>[a-z0-9-]+)-"                  \
	"(?<id>[0-9a-f]{" G_STRINGIFY(SHORT_ID_LENGTH) "})[0-9a-f]*\\.log\\z"
/* A deleted pod's last samples are named when their window ends. */
#define REMEMBERED_US (600L * G_USEC_PER_SEC)

struct names {
	char *pod_namespace;
	char *pod;
	char *container; /* NULL for a pod's own entry */
	int64_t listed_us;
};

struct pods {
	const char *log_folder;
	GHashTable *names; /* by a pod's UID, or a container's short ID */
	int64_t listed_us;
	bool has_folders;
};

static void destroy_names(void *item)
{
	struct names *names = item;

	g_free(names->pod_namespace);
	g_free(names->pod);
	g_free(names->container);
	g_free(names);
}

static bool list_folder(struct pods *pods, const char *name, const char *pattern)
{
	g_autofree char *path = g_build_filename(pods->log_folder, name, NULL);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	g_autoptr(GRegex) regex = folder ? g_regex_new(pattern, G_REGEX_RAW, 0, NULL) : NULL;

	for (const char *entry; folder && (entry = g_dir_read_name(folder));) {
		g_autoptr(GMatchInfo) match = NULL;

		if (!g_regex_match(regex, entry, 0, &match))
			continue;

		struct names names = { g_match_info_fetch_named(match, "namespace"),
				       g_match_info_fetch_named(match, "pod"),
				       g_match_info_fetch_named(match, "container"),
				       pods->listed_us };

		g_hash_table_insert(pods->names, g_match_info_fetch_named(match, "id"),
				    g_memdup2(&names, sizeof(names)));
	}
	return folder;
}

static void list_folders(struct pods *pods)
{
	pods->listed_us = g_get_monotonic_time();
	pods->has_folders = list_folder(pods, "pods", POD_FOLDER);
	pods->has_folders |= list_folder(pods, "containers", CONTAINER_LINK);
}

struct pods *pods_create(const char *log_folder)
{
	struct pods *pods = g_new0(struct pods, 1);

	pods->log_folder = log_folder;
	pods->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_names);
	list_folders(pods);
	return pods;
}

void pods_destroy(struct pods *pods)
{
	g_hash_table_unref(pods->names);
	g_free(pods);
}

/* Sets the task's names, and returns whether there are none left to find. */
static bool look_up(const struct pods *pods, struct task *task)
{
	struct cgroup_labels ids = cgroup_labels_of(task->cgroup);

	if (!*ids.pod_uid)
		return true;
	ids.container_id[SHORT_ID_LENGTH] = '\0';

	const struct names *pod = g_hash_table_lookup(pods->names, ids.pod_uid);
	const struct names *container = g_hash_table_lookup(pods->names, ids.container_id);

	/* A container that may make cgroups can call one after a container of another pod. */
	if (pod && container &&
	    (strcmp(pod->pod, container->pod) != 0 ||
	     strcmp(pod->pod_namespace, container->pod_namespace) != 0))
		container = NULL;

	const struct names *found = container ?: pod;

	if (found) {
		task->pod_namespace = found->pod_namespace;
		task->pod = found->pod;
		task->container = found->container;
	}
	return *ids.container_id ? container : pod;
}

static gboolean is_forgotten(void *id, void *names, void *pods)
{
	return ((struct pods *)pods)->listed_us - ((struct names *)names)->listed_us >
	       REMEMBERED_US;
}

static bool rename_task(struct sample_key *key, void *named)
{
	key->task = g_hash_table_lookup(named, key->task);
	return true;
}

void pods_name(struct pods *pods, struct profile *profile)
{
	g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
	bool has_listed = false, has_pods = false;

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct task *task = profile_sample(profile, i)->key.task;
		struct task copy = *task;

		if (g_hash_table_contains(named, task))
			continue;
		if (task->cgroup && strstr(task->cgroup, "pod") && !look_up(pods, &copy) &&
		    !has_listed) {
			has_listed = true;
			list_folders(pods);
			copy = *task;
			look_up(pods, &copy);
		}
		has_pods |= copy.pod != NULL;
		g_hash_table_insert(named, (void *)task,
				    (void *)(copy.pod ? profile_task(profile, &copy) : task));
	}
	if (has_pods)
		profile_rekey(profile, rename_task, named);
	if (!has_listed)
		return;
	g_hash_table_foreach_remove(pods->names, is_forgotten, pods);
	if (!pods->has_folders)
		notice_once(
			"pods have no names, since %s/pods cannot be read; in a container, mount "
			"it and %s/containers from the node",
			pods->log_folder, pods->log_folder);
}
