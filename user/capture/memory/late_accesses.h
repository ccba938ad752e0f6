/* The user-space side of bpf/memory/late_accesses.h: samples that came before their recipe. */
#pragma once

#include "capture/budget.h"
#include "capture/files/mapped_files.h"
#include "counts.h"

struct late_accesses;
struct sampler_bpf;
struct undecoded_message;

/* Before the load. Recipes, decoded code and the queues then take about room_bytes. */
void late_accesses_configure(struct sampler_bpf *bpf, uint64_t room_bytes);
struct late_accesses *late_accesses_create(struct sampler_bpf *bpf, uint64_t room_bytes,
					   const struct budget *budget, GError **error);
void late_accesses_destroy(struct late_accesses *late);

/* Gives BPF the instruction's recipe, and works out the access of this sample. */
void late_accesses_add(struct late_accesses *late, struct mapped_files *files,
		       const struct undecoded_message *message);
/* Puts that access in the place of an OBJECT_UNDECODED. */
void late_accesses_complete(struct late_accesses *late, struct count_key *key);
/* Call it after each drain, to forget the accesses whose keys never came. */
void late_accesses_drained(struct late_accesses *late);
