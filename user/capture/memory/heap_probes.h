/* For --heap: uprobes on the allocator of each chosen process, and of no other. */
#pragma once

#include <bpf/libbpf.h>
#include <sys/types.h>

struct heap_probes;

struct heap_probes *heap_probes_create(struct bpf_program *on_call, struct bpf_program *on_return);
void heap_probes_destroy(struct heap_probes *probes);

/* Probes each allocator that the process has mapped and that has no probes yet. */
void heap_probes_add_process(struct heap_probes *probes, pid_t pid);
/* For a process that has yet to run the command: the command's own allocator, and our libc's. */
void heap_probes_add_command(struct heap_probes *probes, pid_t pid, const char *command);
/* Drops the probes of processes that have ended. */
void heap_probes_prune(struct heap_probes *probes);
