#include "analysis/wait_list.h"

#include "analysis/function_list.h"
#include "analysis/summary.h"
#include "analysis/wait_site.h"

/* A thread is idle if one sleep takes this much of the profile's time. */
#define IDLE_SHARE 0.95
#define LAST_LENGTH_CLASS 243

#define COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

/* A sample, with what it is sorted by. Texts are interned. */
struct member {
	const struct sample *sample;
	const struct row *row;
	const char *group;
	const char *path;
	const char *waker;
	bool is_idle;
};

struct sleeper {
	uint64_t slept_ns;
	uint64_t ended_waits;
};

struct maker {
	struct wait_list *list;
	GHashTable *sleepers; /* by task */
	GHashTable *paths;    /* by stack, as the next */
	GHashTable *wakers;
	GHashTable *threads; /* the set that is being counted */
	GString *text;
};

bool wait_list_suits(const struct by_keys *by)
{
	return !keys_name_place(by) && !by_keys_has(by, BY_FUNCTION);
}

static const char *take_text(struct maker *maker)
{
	const char *text = g_string_chunk_insert_const(maker->list->texts, maker->text->str);

	g_string_truncate(maker->text, 0);
	return text;
}

static void append_without_digits(GString *text, const char *name)
{
	for (const char *at = name; *at; at++)
		if (!g_ascii_isdigit(*at) || !g_ascii_isdigit(at[1]))
			g_string_append_c(text, g_ascii_isdigit(*at) ? '#' : *at);
}

/* The kernel's threads are processes, with names such as "kworker/3:1". */
static const char *group_name(struct maker *maker, const struct task *task)
{
	bool is_main = strcmp(task->comm, task->process) == 0;

	if (is_main && strchr(task->process, '/'))
		append_without_digits(maker->text, task->process);
	else
		g_string_append(maker->text, task->process);
	if (!is_main)
		append_without_digits(g_string_append_c(maker->text, '/'), task->comm);
	return take_text(maker);
}

static bool is_wait(const struct sample_key *key, const void *profile)
{
	return event_or_default(profile, key->event)->waits;
}

static void find_sleepers(struct maker *maker, const struct profile *profile)
{
	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		void *task = (void *)sample->key.task;
		struct sleeper *sleeper = g_hash_table_lookup(maker->sleepers, task);

		if (sample->key.state != STATE_SLEEPING)
			continue;
		if (!sleeper)
			g_hash_table_insert(maker->sleepers, task,
					    sleeper = g_new0(struct sleeper, 1));
		sleeper->slept_ns += sample->values.weight;
		sleeper->ended_waits += sample->key.unfinished ? 0 : sample->values.samples;
	}
}

static struct member member_of(struct maker *maker, const struct sample *sample,
			       int64_t duration_ns)
{
	const struct sample_key *key = &sample->key;
	const struct sleeper *sleeper = g_hash_table_lookup(maker->sleepers, key->task);
	bool by_file = maker->list->rows->by.unnamed_by_file;
	struct member member = {
		.sample = sample,
		.group = group_name(maker, key->task),
		.path = g_hash_table_lookup(maker->paths, key->stack),
		.waker = g_hash_table_lookup(maker->wakers, key->stack),
		.is_idle = key->state == STATE_SLEEPING && duration_ns &&
			   sleeper->ended_waits <= 1 &&
			   sleeper->slept_ns >= IDLE_SHARE * duration_ns,
	};

	if (member.path)
		return member;
	wait_append_path(key, by_file, maker->text);
	member.path = take_text(maker);
	if (wait_append_waker(key, by_file, maker->text))
		member.waker = take_text(maker);
	g_hash_table_insert(maker->paths, (void *)key->stack, (void *)member.path);
	g_hash_table_insert(maker->wakers, (void *)key->stack, (void *)member.waker);
	return member;
}

/* That of a piece is its class's middle, unless the mean of the sample is a better figure. */
static uint64_t length_ns(const struct sample *sample)
{
	uint32_t length_class = MIN(sample->key.length_class, LAST_LENGTH_CLASS);

	if (!length_class)
		return 0;

	uint64_t least = length_class_floor(length_class);
	uint64_t limit = length_class_floor(length_class + 1);
	uint64_t mean = sample->values.weight / MAX(sample->values.samples, 1);

	return mean >= least && mean < limit ? mean : least + (limit - least) / 2;
}

static int compare_groups_of(const struct member *one, const struct member *other)
{
	return COMPARE(one->sample->key.event, other->sample->key.event)
		       ?: COMPARE((uintptr_t)one->row, (uintptr_t)other->row)
		       ?: COMPARE((uintptr_t)one->group, (uintptr_t)other->group);
}

static int compare_entries_of(const struct member *one, const struct member *other)
{
	return compare_groups_of(one, other)
		       ?: COMPARE(one->sample->key.state, other->sample->key.state)
		       ?: COMPARE(one->is_idle, other->is_idle)
		       ?: COMPARE((uintptr_t)one->path, (uintptr_t)other->path);
}

static int compare_members(const void *one, const void *other)
{
	const struct member *first = one, *second = other;

	return compare_entries_of(first, second) ?: g_strcmp0(first->waker, second->waker);
}

static int compare_lengths(const void *one, const void *other)
{
	return COMPARE(length_ns(((const struct member *)one)->sample),
		       length_ns(((const struct member *)other)->sample));
}

/* A thread that changed its name or cgroup has several tasks. */
static uint32_t count_threads(struct maker *maker, const struct member *members, size_t count)
{
	g_hash_table_remove_all(maker->threads);
	for (size_t i = 0; i < count; i++)
		if (members[i].sample->key.task->tid)
			g_hash_table_add(maker->threads,
					 GUINT_TO_POINTER(members[i].sample->key.task->tid));
	return g_hash_table_size(maker->threads);
}

static void rank_waker(struct wait_entry *entry, struct wait_waker waker)
{
	for (int i = 0; i < WAIT_MOST_WAKERS && waker.text; i++) {
		struct wait_waker known = entry->wakers[i];

		if (known.text && known.total_ns >= waker.total_ns)
			continue;
		entry->wakers[i] = waker;
		waker = known;
	}
}

/* It reorders the members. */
static void find_lengths(struct wait_entry *entry, struct member *members, size_t count)
{
	uint64_t known = 0, seen = 0;

	qsort(members, count, sizeof(*members), compare_lengths);
	entry->longest_ns = length_ns(members[count - 1].sample);
	for (const struct member *member = members; member < members + count; member++)
		if (!member->sample->key.unfinished && member->sample->key.length_class)
			known += member->sample->values.samples;
	for (size_t i = 0; i < count && seen < known - known / 2; i++) {
		const struct sample *sample = members[i].sample;

		if (sample->key.unfinished || !sample->key.length_class)
			continue;
		seen += sample->values.samples;
		entry->median_ns = length_ns(sample);
	}
}

static void add_entry(struct maker *maker, struct thread_group *group, struct member *members,
		      size_t count)
{
	const struct sample *heaviest = members->sample;
	struct wait_entry entry = { group, heaviest->key.state, members->is_idle, members->path,
				    .threads = count_threads(maker, members, count) };
	struct wait_waker waker = {};

	for (size_t i = 0; i < count; i++) {
		const struct sample *sample = members[i].sample;

		entry.total_ns += sample->values.weight;
		if (!sample->key.unfinished && entry.state != STATE_RUNNING)
			entry.count += sample->values.samples;
		if (sample->values.weight > heaviest->values.weight)
			heaviest = sample;
		waker = (struct wait_waker){ members[i].waker,
					     waker.total_ns + sample->values.weight };
		if (i + 1 < count && members[i + 1].waker == waker.text)
			continue;
		rank_waker(&entry, waker);
		waker.total_ns = 0;
	}
	wait_append_call(&heaviest->key, maker->text);
	entry.call = take_text(maker);
	find_lengths(&entry, members, count);
	group->total_ns += entry.total_ns;
	group->state_ns[entry.state] += entry.total_ns;
	g_ptr_array_add(maker->list->entries, g_memdup2(&entry, sizeof(entry)));
}

/* How many of the members compare as equal to the first. */
static size_t run_length(const struct member *members, size_t count,
			 int (*compare)(const struct member *, const struct member *))
{
	size_t length = 1;

	while (length < count && compare(members, members + length) == 0)
		length++;
	return length;
}

static void add_group(struct maker *maker, struct member *members, size_t count)
{
	struct thread_group *group = g_new(struct thread_group, 1);

	*group = (struct thread_group){ members->row, members->group, members->sample->key.event,
					count_threads(maker, members, count) };
	g_ptr_array_add(maker->list->groups, group);
	for (size_t i = 0, length; i < count; i += length) {
		length = run_length(members + i, count - i, compare_entries_of);
		add_entry(maker, group, members + i, length);
	}
}

static int compare_groups(const void *one_item, const void *other_item)
{
	const struct thread_group *one = *(void *const *)one_item;
	const struct thread_group *other = *(void *const *)other_item;

	return COMPARE(one->event, other->event)
		       ?: COMPARE(other->total_ns, one->total_ns) ?: strcmp(one->name, other->name);
}

static int compare_entries(const void *one_item, const void *other_item)
{
	const struct wait_entry *one = *(void *const *)one_item,
				*other = *(void *const *)other_item;

	return COMPARE(one->group->event, other->group->event)
		       ?: COMPARE(one->is_idle, other->is_idle)
		       ?: COMPARE(other->total_ns, one->total_ns)
		       ?: strcmp(one->path, other->path)
		       ?: strcmp(one->group->name, other->group->name);
}

struct wait_list *wait_list_create(const struct profile *profile, const struct by_keys *by)
{
	struct wait_list *list = g_new(struct wait_list, 1);
	struct by_keys keys = { .unnamed_by_file = by->unnamed_by_file };

	for (unsigned int i = 0; i < by->count; i++)
		if (by->keys[i] != BY_STATE)
			keys.keys[keys.count++] = by->keys[i];
	*list = (struct wait_list){ rows_group(profile, &keys, is_wait, profile),
				    g_ptr_array_new_with_free_func(g_free),
				    g_ptr_array_new_with_free_func(g_free),
				    g_string_chunk_new(1 << 16) };

	g_autoptr(GHashTable) sleepers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) wakers = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	struct maker maker = { list, sleepers, paths, wakers, threads, text };
	g_autofree struct member *members = g_new(struct member, profile->samples->len + 1);
	int64_t duration_ns = summary_duration_ns(profile);
	size_t count = 0;

	find_sleepers(&maker, profile);
	for (guint i = 0; i < profile->samples->len; i++) {
		if (!list->rows->of_sample[i])
			continue;
		members[count] = member_of(&maker, profile_sample(profile, i), duration_ns);
		members[count++].row = list->rows->of_sample[i];
	}
	qsort(members, count, sizeof(*members), compare_members);
	for (size_t i = 0, length; i < count; i += length) {
		length = run_length(members + i, count - i, compare_groups_of);
		add_group(&maker, members + i, length);
	}
	g_ptr_array_sort(list->groups, compare_groups);
	g_ptr_array_sort(list->entries, compare_entries);
	return list;
}

void wait_list_destroy(struct wait_list *list)
{
	if (!list)
		return;
	rows_destroy(list->rows);
	g_ptr_array_unref(list->groups);
	g_ptr_array_unref(list->entries);
	g_string_chunk_free(list->texts);
	g_free(list);
}
