/* What live/capture.h is to the BPF sampler, for SPE, whose samples are summed in user space. */
#pragma once

#include "capture/options.h"

struct spe_capture;

/* It samples by the options' plan of memory. The scope and that plan must outlive it. */
struct spe_capture *spe_capture_create(const struct capture_options *options, GError **error);
void spe_capture_destroy(struct spe_capture *capture);
/* The part of the options' memory that it leaves for names. */
uint64_t spe_capture_symbol_bytes(const struct spe_capture *capture);

void spe_capture_start(struct spe_capture *capture);
void spe_capture_stop(struct spe_capture *capture);

/* Call spe_capture_serve when this is readable, and a few times a second with `is_tick`. */
int spe_capture_fd(const struct spe_capture *capture);
void spe_capture_serve(struct spe_capture *capture, bool is_tick);
uint64_t spe_capture_taken(const struct spe_capture *capture);

/* As capture_take and capture_release. */
struct profile *spe_capture_take(struct spe_capture *capture);
void spe_capture_release(struct spe_capture *capture);
