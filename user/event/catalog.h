/*
 * Every event name that a machine answers to, in one syntax for all commands. A name is looked
 * for among perf's generic names, raw codes, sysfs, PAPI's presets, the user's list and libpfm4,
 * in that order, so that the usual ones cost no more than they must.
 */
#pragma once

#include "event/event.h"
#include "event/vendor.h"

/* The limit of one -e, far above what a CPU can count at once. */
#define EVENT_TEXT_MAX_BYTES 16384

struct catalog {
	const struct machine *machine;
	GPtrArray *listed; /* struct vendor_event, from the user's list; or NULL */
	bool model_was_named;
	unsigned int item_count;
	unsigned int group_count;
	/* Use catalog_model and catalog_model_events: they are found when first needed. */
	bool model_was_sought;
	const char *model;
	GPtrArray *model_events;
};

/* `model` is one of libpfm4's, or NULL for the machine's. `event_list` is a JSON file, or NULL. */
struct catalog *catalog_create(const struct machine *machine, const char *model,
			       const char *event_list, GError **error);
void catalog_destroy(struct catalog *catalog);
DEFINE_AUTOPTR(catalog, catalog_destroy)

/*
 * Appends the events of a text such as "cycles:u,{r81d0,cpu/mem-loads/pp}". A name that is right,
 * but not for this machine, gives an event that is marked as unsupported. A wrong one is an error.
 */
bool catalog_parse(struct catalog *catalog, const char *text, GPtrArray *events, GError **error);

/* NULL if libpfm4 does not know the CPU. */
const char *catalog_model(struct catalog *catalog);
const GPtrArray *catalog_model_events(struct catalog *catalog);
/* That of the named model, else the machine's. */
enum vendor catalog_vendor(const struct catalog *catalog);
/* Likewise, for event/codes/power_events.h; 0 for any other CPU. */
int catalog_power_family(const struct catalog *catalog);

struct catalog_entry {
	const char *name;
	const char *origin; /* "generic", "PAPI", "list", a PMU or a model */
	const char *description;
	const struct vendor_event *vendor_event; /* or NULL */
};

typedef void catalog_visitor(const struct catalog_entry *entry, void *context);
void catalog_visit(struct catalog *catalog, catalog_visitor *visit, void *context);
/* A new phrase that offers the names nearest to a wrong one. */
char *catalog_hint(struct catalog *catalog, const char *wrong);

void catalog_add_vendor_event(struct catalog *catalog, const struct vendor_event *known,
			      GPtrArray *events);
/* Appends what the bare name stands for, if this machine has it. */
bool catalog_try_name(struct catalog *catalog, const char *name, GPtrArray *events);
/* For the parser. As catalog_parse, for a bare name and for what precedes the closing slash. */
bool catalog_find_name(struct catalog *catalog, const char *name, GPtrArray *events,
		       GError **error);
bool catalog_find_terms(struct catalog *catalog, const char *pmu_name, const char *terms,
			GPtrArray *events, GError **error);
