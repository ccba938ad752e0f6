/*
 * The names of Kubernetes' pods and containers, from the names of the folders and links in which
 * the kubelet keeps their logs. No log is opened, and no server is asked.
 */
#pragma once

#include "profile/profile.h"

#define PODS_LOG_FOLDER "/var/log"

struct pods;

/* The folder has "pods" and "containers" in it, if this is a node. It is borrowed. */
struct pods *pods_create(const char *log_folder);
void pods_destroy(struct pods *pods);

/* Gives each task in a pod's cgroup the names that are known of it. */
void pods_name(struct pods *pods, struct profile *profile);
