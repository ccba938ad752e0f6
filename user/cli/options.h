/* The groups of options that mean the same in every command. Each is an argp child parser. */
#pragma once

#include "cli/command.h"
#include "live/recorder.h"
#include "output/output.h"

/* -a -p -t -G -C --idle, and the command after them. Input: an initialised struct target. */
extern const struct argp target_argp;
/* -e -F -c -U -K --memory. Input: a struct recorder_options from recorder_options_init. */
extern const struct argp sampling_argp;
/* --source --op --ldlat --heap. Input: the same. */
extern const struct argp memory_argp;
/* -o -f --by --level. Input: a struct output_request from output_request_init. */
extern const struct argp output_argp;
/* The same, with the formats that a comparison has. */
extern const struct argp diff_output_argp;
/* -d -i. Input: a zeroed struct schedule. */
extern const struct argp schedule_argp;
/* --stats. Input: a const char * that is NULL. */
extern const struct argp stats_argp;

/* Each is 0 if it was not given. */
struct schedule {
	int64_t duration_ns;
	int64_t interval_ns;
};

void recorder_options_init(struct recorder_options *options, enum profile_kind kind,
			   const struct target *target);
void recorder_options_deinit(struct recorder_options *options);
void output_request_init(struct output_request *request);
/* Refuses a --stats file, if there is one, that would replace an output. */
bool output_request_check(const struct output_request *request, const char *stats_path,
			  GError **error);
void output_request_deinit(struct output_request *request);

/* Adds the keys of a comma-separated list. */
bool options_parse_by(const char *list, struct by_keys *by, GError **error);
/* Sets the bit of each name in such a list. They are among known[first..count). */
void options_parse_mask(const char *option, const char *list, const char *const *known, int first,
			int count, uint32_t *mask, GError **error);

#define INLINES_HELP                                                                               \
	"own: charge the C++ or Rust standard library's code to the program's line that uses it "  \
	"(the default in text for people and the page); all: show every inlined function; none: "  \
	"show only real ones"
enum inlines options_parse_inlines(const char *name, GError **error);
