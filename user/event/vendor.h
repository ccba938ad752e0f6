/*
 * The events that a CPU's maker documents, from libpfm4 or from a JSON list. libpfm4 has its own
 * copy of the kernel's perf header, so this one must not include the kernel's.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define VENDOR_LIST_MAX_BYTES (64UL << 20)

/* The parts of a perf_event_attr that a vendor's name decides. */
struct vendor_code {
	uint32_t type; /* PERF_TYPE_RAW for the CPU's own counters */
	uint64_t config;
	uint64_t config1;
	uint64_t period;
	bool period_is_frequency;
	bool exclude_user;
	bool exclude_kernel;
	uint8_t precise;
};

struct vendor_event {
	char *name;
	char *description;
	char *unit; /* the PMU that a list gives it to; NULL for the CPU's (big) cores */
	struct vendor_code code;
	bool can_be_precise;
	bool gives_address;
};

/* An empty array that owns its struct vendor_event. */
GPtrArray *vendor_events_create(void);

/*
 * The events of Intel's perfmon files, or of perf's. `file_name` is for messages and hints. Unless
 * they are for x86, an event's code is its whole config.
 */
GPtrArray *vendor_list_parse(const char *text, size_t size, const char *file_name, bool for_x86,
			     GError **error);
GPtrArray *vendor_list_read(const char *path, bool for_x86, GError **error);

/* Each of these starts libpfm4, which takes some milliseconds. Model names are constant. */

/* libpfm4's own spelling of a model such as "SKL" or "skylake", or NULL. */
const char *libpfm_find_model(const char *name);
/* The names of all core models of the architecture that we run on. The array does not own them. */
GPtrArray *libpfm_models(void);
const char *libpfm_model_description(const char *model);
/* Whether the CPU that we run on is of this model. */
bool libpfm_model_is_present(const char *model);
GPtrArray *libpfm_events(const char *model);

enum libpfm_result {
	LIBPFM_FOUND,
	LIBPFM_NO_EVENT,
	LIBPFM_BAD_DETAIL, /* the event is there, but not with these unit masks or modifiers */
};

/* A name with "::" brings its own model or uncore PMU. */
enum libpfm_result libpfm_encode(const char *model, const char *name, struct vendor_code *code);

/*
 * libpfm4's spelling of a name as only Intel and perf write it, such as an offcore request with a
 * response, or a latency threshold. NULL if it is no such name, or the model lacks a part of it.
 * Unless it is exact, its bits may differ from Intel's.
 */
char *libpfm_respell(const char *model, const char *name, bool *exact);
