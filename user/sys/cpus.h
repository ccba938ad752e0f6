/* Sets of CPUs, each a sorted GArray of int. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The most that a kernel can be built for. */
#define CPUS_MAX 8192

GArray *cpus_create(void);
/* Adds the CPUs of a list such as "0,2-5". False if it is empty or malformed. */
bool cpus_parse(const char *list, GArray *cpus);
/* From a sysfs file that holds such a list; empty if it cannot be read. */
GArray *cpus_read(const char *path);
GArray *cpus_online(void);
bool cpus_contain(const GArray *cpus, int cpu);
/* A new list, in the form that cpus_parse reads. */
char *cpus_describe(const GArray *cpus);
/* The NUMA node of the CPU; 0 on a kernel without NUMA. */
int cpu_node(int cpu);
