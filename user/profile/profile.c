#include "profile/profile.h"

#include "base/text.h"
#include "objects.h"

#define BLOCK_BYTES (64UL * 1024)
/* A GLib set keeps a hash and a pointer for each slot, and is between half and nearly full. */
#define SET_ENTRY_BYTES 24
#define LIST_ENTRY_BYTES 12
#define SAMPLE_BYTES (sizeof(struct sample) + SET_ENTRY_BYTES + LIST_ENTRY_BYTES)
#define BLOCK_STACKS 4096
#define LONG_STRING_BYTES 512
#define RECENT_STACK_BITS 12
/*
 * What is kept for a call tree. Up to a size, that is room for stacks that share no node. Past it,
 * it is room for the usual ones, which differ mostly within functions: a compiler's share half.
 */
#define AMPLE_BYTES_PER_STACK (PROFILE_USUAL_FRAMES * PROFILE_TREE_NODE_BYTES + SET_ENTRY_BYTES)
#define MOST_AMPLE_BYTES (32UL << 20)
#define USUAL_BYTES_PER_STACK 48

/* Interned things are compared as bytes, so each is cleared and then filled with interned parts. */
struct profile_store {
	GPtrArray *blocks;
	char *free_space;
	size_t free_bytes;
	size_t bytes;
	size_t stack_count;
	struct stack *newest_stack;
	size_t stack_entries; /* in `stacks` */
	GHashTable *strings;
	GHashTable
		*long_strings; /* by address: each sample of a file may name the same one again */
	GHashTable *modules;
	GHashTable *tasks;
	GHashTable *objects;
	GHashTable *stacks;
	GHashTable *locations;
	GHashTable *named_locations;
	GHashTable *samples;
	GHashTable *branches;
	const struct stack
		*recent_stacks[1 << RECENT_STACK_BITS]; /* spares most lookups in `stacks` */
};

static guint hash_words(const void *data, size_t size)
{
	uint64_t hash = 0;

	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, (const char *)data + at, sizeof(word));
		hash = (hash ^ word) * 0x9e3779b97f4a7c15UL;
		hash ^= hash >> 32;
	}
	return hash;
}

#define DEFINE_SET(name, size)                                                                     \
	static guint name##_hash(const void *item)                                                 \
	{                                                                                          \
		return hash_words(item, size);                                                     \
	}                                                                                          \
	static gboolean name##_equal(const void *one, const void *other)                           \
	{                                                                                          \
		return memcmp((const char *)one, (const char *)other, size) == 0;                  \
	}

DEFINE_SET(module, sizeof(struct module))
DEFINE_SET(task, sizeof(struct task))
DEFINE_SET(object, sizeof(struct data_object))
DEFINE_SET(stack, sizeof(struct stack))
DEFINE_SET(location, offsetof(struct location, address))
DEFINE_SET(sample, sizeof(struct sample_key))
DEFINE_SET(branch, sizeof(struct branch_key))

static guint named_location_hash(const void *item)
{
	const struct location *location = item;

	return hash_words(location, offsetof(struct location, lines)) ^
	       hash_words(location->lines, location->line_count * sizeof(struct source_line));
}

static gboolean named_location_equal(const void *one_item, const void *other_item)
{
	const struct location *one = one_item, *other = other_item;

	return location_equal(one, other) && one->address == other->address &&
	       one->line_count == other->line_count &&
	       (!one->line_count || memcmp((const char *)one->lines, (const char *)other->lines,
					   one->line_count * sizeof(struct source_line)) == 0);
}

struct profile *profile_create(enum profile_kind kind)
{
	struct profile *profile = g_new0(struct profile, 1);
	struct profile_store *store = g_new0(struct profile_store, 1);

	store->blocks = g_ptr_array_new_with_free_func(g_free);
	store->strings = g_hash_table_new(g_str_hash, g_str_equal);
	store->long_strings = g_hash_table_new(NULL, NULL);
	store->modules = g_hash_table_new(module_hash, module_equal);
	store->tasks = g_hash_table_new(task_hash, task_equal);
	store->objects = g_hash_table_new(object_hash, object_equal);
	store->stacks = g_hash_table_new(stack_hash, stack_equal);
	store->locations = g_hash_table_new(location_hash, location_equal);
	store->named_locations = g_hash_table_new(named_location_hash, named_location_equal);
	store->samples = g_hash_table_new(sample_hash, sample_equal);
	store->branches = g_hash_table_new(branch_hash, branch_equal);

	profile->kind = kind;
	profile->sizes = LEAST_SIZES;
	profile->store = store;
	profile->events = g_array_new(false, true, sizeof(struct profile_event));
	profile->windows = g_array_new(false, true, sizeof(struct window));
	profile->notes = g_ptr_array_new();
	profile->labels = g_hash_table_new(g_str_hash, g_str_equal);
	profile->samples = g_ptr_array_new();
	profile->locations = g_ptr_array_new();
	profile->listings = g_ptr_array_new();
	profile->layouts = g_ptr_array_new();
	profile->branches = g_ptr_array_new();
	accounting_init(&profile->accounting);
	return profile;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;

	struct profile_store *store = profile->store;
	GHashTable *sets[] = { store->strings,	    store->modules,	    store->tasks,
			       store->objects,	    store->stacks,	    store->samples,
			       store->locations,    store->named_locations, store->branches,
			       store->long_strings, profile->labels };
	GPtrArray *lists[] = { profile->notes,	  profile->samples, profile->locations,
			       profile->listings, profile->layouts, profile->branches,
			       store->blocks };

	for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
		g_hash_table_unref(sets[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		g_ptr_array_unref(lists[i]);
	g_array_unref(profile->events);
	g_array_unref(profile->windows);
	accounting_deinit(&profile->accounting);
	g_free(store);
	g_free(profile);
}

void *profile_allocate(struct profile *profile, size_t size)
{
	struct profile_store *store = profile->store;

	size = (size + 7) & ~7UL;
	if (size > store->free_bytes || !store->free_space) {
		store->free_bytes = MAX(size, BLOCK_BYTES);
		store->free_space = g_malloc0(store->free_bytes);
		g_ptr_array_add(store->blocks, store->free_space);
	}
	store->bytes += size;
	store->free_bytes -= size;
	store->free_space += size;
	return store->free_space - size;
}

size_t profile_bytes(const struct profile *profile)
{
	return profile->store->bytes +
	       (profile->samples->len + profile->locations->len + profile->branches->len) *
		       LIST_ENTRY_BYTES;
}

/* Of a profile of stacks, an output makes either rows or a call tree. */
static size_t row_bytes_unless_tree(const struct profile *profile)
{
	return profile->kind == PROFILE_STACKS ? profile->samples->len * SAMPLE_BYTES : 0;
}

size_t profile_bytes_beside_tree(const struct profile *profile)
{
	return 2 * profile_bytes(profile) - row_bytes_unless_tree(profile) -
	       profile->store->stack_entries * SET_ENTRY_BYTES;
}

size_t profile_writing_bytes(const struct profile *profile)
{
	size_t stacks = profile->store->stack_count;
	size_t rows = row_bytes_unless_tree(profile);
	size_t ample = MIN(rows + stacks * AMPLE_BYTES_PER_STACK, MOST_AMPLE_BYTES);
	size_t usual = MAX(rows, stacks * USUAL_BYTES_PER_STACK);

	return profile_bytes_beside_tree(profile) + MAX(ample, usual);
}

static void *insert_copy(struct profile *profile, GHashTable *set, const void *item, size_t size)
{
	void *copy = memcpy(profile_allocate(profile, size), item, size);

	profile->store->bytes += SET_ENTRY_BYTES;
	g_hash_table_add(set, copy);
	return copy;
}

static void *intern(struct profile *profile, GHashTable *set, const void *item, size_t size)
{
	void *known = g_hash_table_lookup(set, item);

	return known ? known : insert_copy(profile, set, item, size);
}

const char *profile_string(struct profile *profile, const char *text)
{
	struct profile_store *store = profile->store;

	if (!text || (strnlen(text, LONG_STRING_BYTES) == LONG_STRING_BYTES &&
		      g_hash_table_contains(store->long_strings, text)))
		return text;

	const char *known = g_hash_table_lookup(store->strings, text);

	if (known)
		return known;

	g_autofree char *printable = text_printable(text);
	size_t length = strlen(printable);
	char *copy = intern(profile, store->strings, printable, length + 1);

	if (length >= LONG_STRING_BYTES)
		g_hash_table_add(store->long_strings, copy);
	return copy;
}

const struct module *profile_module(struct profile *profile, const struct module *module)
{
	struct module copy = *module;

	copy.path = profile_string(profile, module->path);
	copy.build_id = profile_string(profile, module->build_id);
	return intern(profile, profile->store->modules, &copy, sizeof(copy));
}

const struct task *profile_task(struct profile *profile, const struct task *task)
{
	struct task copy = *task;

	copy.comm = profile_string(profile, task->comm && *task->comm ? task->comm : "[unknown]");
	copy.process = task->process && *task->process ? profile_string(profile, task->process)
						       : copy.comm;
	copy.cgroup = profile_string(profile, task->cgroup);
	copy.pod_namespace = profile_string(profile, task->pod_namespace);
	copy.pod = profile_string(profile, task->pod);
	copy.container = profile_string(profile, task->container);
	return intern(profile, profile->store->tasks, &copy, sizeof(copy));
}

const struct data_object *profile_object(struct profile *profile, const struct data_object *object)
{
	struct data_object copy;

	memset(&copy, 0, sizeof(copy));
	copy.kind = object->kind;
	copy.name = profile_string(profile, object->name);
	copy.module = object->module;
	copy.site = object->site;
	copy.size = object->size;
	return intern(profile, profile->store->objects, &copy, sizeof(copy));
}

/*
 * Stacks lie in the order in which they were made, so a new path's frames follow one another. One
 * that follows its caller is found there, and stays out of the set, whose misses are slow.
 */
static const struct stack *find_stack(const struct profile *profile, const struct stack *stack)
{
	const struct stack *caller = stack->caller;

	if (caller && caller[1].caller == caller && caller[1].location == stack->location)
		return caller + 1;
	if (caller == profile->store->newest_stack)
		return NULL;

	const struct stack **recent =
		&profile->store->recent_stacks[stack_hash(stack) >> (32 - RECENT_STACK_BITS)];

	if (*recent && stack_equal(*recent, stack))
		return *recent;

	const struct stack *known = g_hash_table_lookup(profile->store->stacks, stack);

	if (known)
		*recent = known;
	return known;
}

static struct stack *allocate_stack(struct profile_store *store)
{
	store->bytes += sizeof(struct stack);
	if (store->stack_count++ % BLOCK_STACKS)
		return ++store->newest_stack;
	/* One more stays empty, for find_stack to look at. */
	store->newest_stack = g_new0(struct stack, BLOCK_STACKS + 1);
	g_ptr_array_add(store->blocks, store->newest_stack);
	return store->newest_stack;
}

const struct stack *profile_stack(struct profile *profile, const struct stack *caller,
				  const struct location *location)
{
	struct profile_store *store = profile->store;
	struct stack wanted = { caller, location };
	const struct stack *known = find_stack(profile, &wanted);

	if (known)
		return known;

	struct stack *added = allocate_stack(store);

	*added = wanted;
	if (!caller || added != caller + 1) {
		g_hash_table_add(store->stacks, added);
		store->stack_entries++;
		store->bytes += SET_ENTRY_BYTES;
	}
	return added;
}

const struct stack *profile_find_stack(const struct profile *profile, const struct stack *caller,
				       const struct module *module, uint64_t offset)
{
	struct location location = { .module = module, .offset = offset };
	struct stack stack = { caller, g_hash_table_lookup(profile->store->locations, &location) };

	return find_stack(profile, &stack);
}

static const struct location *add_location(struct profile *profile, GHashTable *set,
					   const struct location *location)
{
	struct location *added = insert_copy(profile, set, location, sizeof(*location));

	g_ptr_array_add(profile->locations, added);
	return added;
}

const struct location *profile_location(struct profile *profile, const struct module *module,
					uint64_t offset)
{
	struct location location = { .module = module, .offset = offset, .address = offset };
	const struct location *known = g_hash_table_lookup(profile->store->locations, &location);

	return known ? known : add_location(profile, profile->store->locations, &location);
}

/* `interned` must be zeroed, since its padding is compared too. */
static struct source_line *intern_lines(struct profile *profile, const struct source_line *lines,
					uint32_t count, struct source_line *interned)
{
	for (uint32_t i = 0; i < count; i++) {
		interned[i].function = profile_string(profile, lines[i].function);
		interned[i].file = profile_string(profile, lines[i].file);
		interned[i].line = lines[i].line;
	}
	return interned;
}

void profile_name_location(struct profile *profile, const struct location *location,
			   uint64_t address, const struct source_line *lines, uint32_t line_count)
{
	struct location *own = (struct location *)location;

	own->address = address;
	own->line_count = line_count;
	own->lines = intern_lines(profile, lines, line_count,
				  profile_allocate(profile, line_count * sizeof(*lines)));
}

void profile_rename_location(struct profile *profile, const struct location *location,
			     uint64_t address, const struct source_line *lines, uint32_t line_count)
{
	GHashTable *named = profile->store->named_locations;
	bool is_keyed_by_names = g_hash_table_lookup(named, location) == location;

	if (is_keyed_by_names)
		g_hash_table_remove(named, location);
	profile_name_location(profile, location, address, lines, line_count);
	location_set_function_start(location, 0);
	if (is_keyed_by_names)
		g_hash_table_add(named, (void *)location);
}

void location_set_function_start(const struct location *location, uint64_t start)
{
	((struct location *)location)->function_start = start;
}

void profile_move_location(struct profile *profile, const struct location *location,
			   const struct module *module)
{
	struct location *own = (struct location *)location;

	g_hash_table_remove(profile->store->locations, own);
	own->module = module;
	g_hash_table_add(profile->store->locations, own);
}

const struct location *profile_named_location(struct profile *profile,
					      const struct location *location)
{
	size_t size = location->line_count * sizeof(struct source_line);
	g_autofree struct source_line *lines = g_malloc0(size);
	struct location copy = *location;

	copy.lines = intern_lines(profile, location->lines, location->line_count, lines);

	const struct location *known = g_hash_table_lookup(profile->store->named_locations, &copy);

	/* Profiles saved by earlier releases lack the start. */
	if (known && !known->function_start)
		location_set_function_start(known, location->function_start);
	if (known)
		return known;
	if (size)
		copy.lines = memcpy(profile_allocate(profile, size), lines, size);
	return add_location(profile, profile->store->named_locations, &copy);
}

int profile_add_event(struct profile *profile, const struct profile_event *event)
{
	struct profile_event copy = *event;

	copy.name = profile_string(profile, event->name);
	copy.detail = profile_string(profile, event->detail);
	copy.unit = profile_string(profile, event->unit);
	for (guint i = 0; i < profile->events->len; i++) {
		const struct profile_event *known = profile_event(profile, i);

		if (known->name == copy.name && known->source == copy.source)
			return i;
	}
	if (profile->events->len == PROFILE_MAX_EVENTS)
		return -1;
	g_array_append_val(profile->events, copy);
	return profile->events->len - 1;
}

uint32_t profile_add_window(struct profile *profile, struct window window)
{
	g_array_append_val(profile->windows, window);
	return profile->windows->len - 1;
}

void profile_add_note(struct profile *profile, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);

	const char *note = profile_string(profile, text);

	if (!g_ptr_array_find(profile->notes, note, NULL))
		g_ptr_array_add(profile->notes, (void *)note);
}

void profile_set_label(struct profile *profile, const char *name, const char *value)
{
	g_hash_table_insert(profile->labels, (void *)profile_string(profile, name),
			    (void *)profile_string(profile, value));
}

uint64_t *profile_histogram(struct profile *profile, enum op op, enum level level)
{
	uint64_t **histogram = &profile->histograms[op][level];

	if (!*histogram)
		*histogram = profile_allocate(profile, LATENCY_BUCKETS * sizeof(uint64_t));
	return *histogram;
}

void profile_add(struct profile *profile, const struct sample_key *key,
		 const struct sample_values *values)
{
	struct sample empty = { .key = *key };

	if (!key->task)
		empty.key.task = profile_task(profile, &(struct task){});

	struct sample *sample = g_hash_table_lookup(profile->store->samples, &empty);

	if (!sample) {
		sample = insert_copy(profile, profile->store->samples, &empty, sizeof(empty));
		g_ptr_array_add(profile->samples, sample);
	}
	sample_values_add(&sample->values, values);
	profile->accounting.shown += values->samples;
}

bool profile_has(const struct profile *profile, const struct sample_key *key)
{
	return g_hash_table_contains(profile->store->samples, key);
}

void profile_rekey(struct profile *profile, bool (*change)(struct sample_key *key, void *context),
		   void *context)
{
	GHashTable *set = profile->store->samples;
	guint kept = 0;

	g_hash_table_remove_all(set);
	for (guint i = 0; i < profile->samples->len; i++) {
		struct sample *sample = g_ptr_array_index(profile->samples, i);

		if (!change(&sample->key, context)) {
			profile->accounting.shown -= sample->values.samples;
			tally_add(profile->accounting.lost, LOST_FILTERED, sample->values.samples);
			continue;
		}

		struct sample *equal = g_hash_table_lookup(set, sample);

		if (equal) {
			sample_values_add(&equal->values, &sample->values);
		} else {
			g_hash_table_add(set, sample);
			g_ptr_array_index(profile->samples, kept++) = sample;
		}
	}
	g_ptr_array_set_size(profile->samples, kept);
}

static void sum_branch(struct branch *sum, const struct branch *part)
{
	sum->count += part->count;
	sum->mispredicted += part->mispredicted;
}

void profile_add_branch(struct profile *profile, const struct branch *branch)
{
	struct branch empty = { branch->key };
	struct branch_key *key = &empty.key;

	if (!key->task)
		key->task = profile_task(profile, &(struct task){});
	if (key->start &&
	    (key->start->module != key->from->module || key->start->offset > key->from->offset))
		key->start = NULL;

	struct branch *sum = g_hash_table_lookup(profile->store->branches, &empty);

	if (!sum) {
		sum = insert_copy(profile, profile->store->branches, &empty, sizeof(empty));
		g_ptr_array_add(profile->branches, sum);
	}
	sum_branch(sum, branch);
}

void profile_rekey_branches(struct profile *profile,
			    bool (*change)(struct branch_key *key, void *context), void *context)
{
	GHashTable *set = profile->store->branches;
	guint kept = 0;

	g_hash_table_remove_all(set);
	for (guint i = 0; i < profile->branches->len; i++) {
		struct branch *branch = g_ptr_array_index(profile->branches, i);

		if (!change(&branch->key, context))
			continue;

		struct branch *equal = g_hash_table_lookup(set, branch);

		if (equal) {
			sum_branch(equal, branch);
		} else {
			g_hash_table_add(set, branch);
			g_ptr_array_index(profile->branches, kept++) = branch;
		}
	}
	g_ptr_array_set_size(profile->branches, kept);
}

bool sample_offset_tells_field(const struct sample_key *key)
{
	/* The small blocks of one site have no one size. */
	return key->object && key->has_offset && key->object->size <= MAX_OFFSET_OBJECT_BYTES &&
	       (key->object->size || key->object->kind == DATA_HEAP);
}
