/* The profile as the page's script reads it. web/profile.d.ts describes the JSON. */
#pragma once

#include "analysis/call_tree.h"
#include "output/common/writer.h"

/* It holds no '<', so no name can end the element that it stands in. */
void html_data_write(const struct profile *profile, const struct view *view, FILE *stream);

/* --- What the html_*.c files share */

#define NO_INDEX (-1)

/* The object's members and its closing brace, again with no '<'. */
void html_write_members(json_object *object, FILE *stream);

/* Numbers distinct texts in the order in which they are met. */
struct catalog {
	GHashTable *indexes;
	json_object *texts;
};

struct page_data {
	const struct profile *profile;
	json_object *root;
	struct catalog processes;
	struct catalog threads;
	struct catalog cgroups;
	GHashTable *tasks; /* struct task to its index, plus one */
	struct catalog objects;
	struct catalog fields;
	GPtrArray *places; /* struct location */
	enum inlines inlines;
};

/* Of the sample's text under a key, or of words for having none. A new one is added. */
int catalog_index(struct catalog *catalog, enum by_key by, const struct sample_key *key);
/* Of the sample's task among those of the page. A new one is added. */
int task_index(struct page_data *data, const struct sample_key *key);
/* NO_INDEX if the text is not in it. */
int catalog_find(const struct catalog *catalog, const char *text);

/* Each adds a member to a JSON object. A NULL text gives null. */
void put_text(json_object *object, const char *name, const char *text);
void put_number(json_object *object, const char *name, int64_t number);
void put_flag(json_object *object, const char *name, bool flag);
json_object *put_array(json_object *object, const char *name);
/* Adds an empty object to an array, and returns it. */
json_object *push_object(json_object *array);

/* Adds the places, listings, layouts and contended lines, once the rows have filled the catalogs.
 */
void html_details_add(struct page_data *data);
/* Adds the headings, the series, the levels and their histograms. */
void html_overview_add(struct page_data *data, const struct view *view);

/* The events that have samples, each series by its first, the one with the most samples first. */
GArray *html_series(const struct profile *profile);
