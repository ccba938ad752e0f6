/* Loading a BPF object, with refusals that give the cause and the cure. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"

/* Refuses a lack of privilege or of BTF. Call first: it also keeps libbpf off standard error. */
bool bpf_loader_check(GError **error);
/* Open an object with these, and load it before the next is opened. */
const struct bpf_object_open_opts *bpf_loader_open_options(void);
/* Without `error`, a failure is silent. */
bool bpf_loader_load(struct bpf_object_skeleton *skeleton, GError **error);

/* Maps a whole BPF_F_MMAPABLE array of `size` bytes; NULL on failure. munmap undoes it. */
void *bpf_loader_map_array(int map_fd, size_t size);
/* An empty array of struct bpf_link, which detaches each that leaves it. */
GPtrArray *bpf_loader_new_links(void);

/* What one entry of a preallocated BPF hash takes, with the kernel's element and bucket. */
static inline uint64_t hash_entry_bytes(uint64_t key_bytes, uint64_t value_bytes)
{
	return key_bytes + value_bytes + 48 + 16;
}
