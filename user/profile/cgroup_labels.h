/* What a cgroup's path says about who runs in it. */
#pragma once

/* Each is empty if the path does not tell. */
struct cgroup_labels {
	char unit[256];	       /* the innermost systemd service or scope that is no container's */
	char container_id[65]; /* as Docker, containerd, CRI-O and Podman write it */
	char pod_uid[37];      /* Kubernetes', with dashes */
};

/* The path may be NULL. */
struct cgroup_labels cgroup_labels_of(const char *path);
