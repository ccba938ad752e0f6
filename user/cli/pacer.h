/* Paces a live run: its duration, its intervals, and the signals that ask for the result. */
#pragma once

#include "cli/options.h"

struct pacer {
	int signal_fd;
	int64_t start_ns;
	int64_t end_ns;
	int64_t interval_ns;
	int64_t interval_end_ns;
	bool interval_ended;
};

enum pace {
	PACE_SERVE,    /* the descriptor is readable, or a second has passed */
	PACE_INTERVAL, /* that, and an interval has ended */
	PACE_STOP,
};

/* Holds SIGINT, SIGTERM and SIGHUP from now on. Call it before any thread is started. */
void pacer_init(struct pacer *pacer);
void pacer_start(struct pacer *pacer, const struct schedule *schedule);
enum pace pacer_wait(struct pacer *pacer, int fd);
int64_t pacer_elapsed_ns(const struct pacer *pacer);
/* The first signal asked for the result. After this, a second one ends us at once. */
void pacer_deinit(struct pacer *pacer);
