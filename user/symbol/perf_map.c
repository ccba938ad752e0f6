/*
 * Each line is "START SIZE NAME", with numbers in hex. A map can pass a hundred megabytes, so only
 * ranges are held, in the file's order, and a name is read again when it is wanted.
 */
#include "symbol/perf_map.h"

#include <sys/stat.h>

#include "base/quantity.h"
#include "base/text.h"
#include "elf/safe_open.h"
#include "symbol/jit_dump.h"

#define MAX_LINE_BYTES (8 * KIB)
#define MAX_ENTRIES 1000000 /* past it, the oldest quarter is forgotten */
#define MAX_FILE_BYTES (1024 * MIB)
#define MARK_BYTES 256

struct entry {
	uint64_t start;
	uint32_t size;
	uint32_t line_offset;
};

struct perf_map {
	int directory_fd; /* held, as a container's /tmp is unmounted when it ends */
	int fd;
	char name[32];
	uid_t owner;
	int64_t oldest_ns;
	GArray *entries;
	struct stat status;    /* when it was last read */
	uint64_t read_bytes;   /* up to the end of the last whole line */
	bool has_open_line;    /* the last entry's line may still grow */
	char mark[MARK_BYTES]; /* what lies before read_bytes */
	struct jit_dump *dump;
	void *cache;
	GDestroyNotify destroy_cache;
};

struct perf_map *perf_map_create(int root_fd, uint32_t innermost_pid, uid_t owner)
{
	struct perf_map *map = g_new0(struct perf_map, 1);

	map->directory_fd = safe_open_directory(root_fd, "/tmp");
	map->fd = -1;
	map->owner = owner;
	map->entries = g_array_new(false, false, sizeof(struct entry));
	snprintf(map->name, sizeof(map->name), "perf-%u.map", innermost_pid);
	return map;
}

void perf_map_destroy(struct perf_map *map)
{
	if (!map)
		return;
	perf_map_attach(map, NULL, NULL);
	jit_dump_destroy(map->dump);
	close_fd(&map->directory_fd);
	close_fd(&map->fd);
	g_array_unref(map->entries);
	g_free(map);
}

void perf_map_attach(struct perf_map *map, void *cache, GDestroyNotify destroy)
{
	if (map->cache)
		map->destroy_cache(map->cache);
	map->cache = cache;
	map->destroy_cache = destroy;
}

void perf_map_ignore_older(struct perf_map *map, int64_t start_ns)
{
	map->oldest_ns = start_ns;
}

void perf_map_set_jit_dump(struct perf_map *map, struct jit_dump *dump)
{
	map->dump = dump;
}

struct jit_dump *perf_map_jit_dump(const struct perf_map *map)
{
	return map->dump;
}

size_t perf_map_bytes(const struct perf_map *map)
{
	return sizeof(*map) + map->entries->len * sizeof(struct entry) +
	       (map->dump ? jit_dump_bytes(map->dump) : 0);
}

static void forget_entries(struct perf_map *map)
{
	g_array_unref(map->entries);
	map->entries = g_array_new(false, false, sizeof(struct entry));
	map->status = (struct stat){ 0 };
	map->read_bytes = 0;
	map->has_open_line = false;
}

void perf_map_trim(struct perf_map *map)
{
	forget_entries(map);
	if (map->dump)
		jit_dump_trim(map->dump);
}

static bool parse_number(const char **text, uint64_t *number)
{
	char *end;

	*text += strspn(*text, " \t");
	if (!g_ascii_isxdigit(**text))
		return false;
	errno = 0;
	*number = g_ascii_strtoull(*text, &end, 16);
	*text = end;
	return !errno && (*end == ' ' || *end == '\t');
}

/* Returns where the name starts, or NULL if the line is no entry. */
static const char *parse_line(const char *line, uint64_t *start, uint64_t *size)
{
	line += text_mark_length(line);
	if (!parse_number(&line, start) || !parse_number(&line, size))
		return NULL;
	line += strspn(line, " \t\r");
	return *line && *size && *size <= UINT32_MAX ? line : NULL;
}

static bool add_line(struct perf_map *map, const char *line, uint64_t offset)
{
	uint64_t start, size;

	if (!parse_line(line, &start, &size))
		return false;
	if (map->entries->len == MAX_ENTRIES)
		g_array_remove_range(map->entries, 0, MAX_ENTRIES / 4);

	struct entry entry = { start, size, offset };

	g_array_append_val(map->entries, entry);
	return true;
}

/* Reads from read_bytes on, up to the first zero byte, which no text has and a hole is full of. */
static void read_lines(struct perf_map *map, uint64_t size)
{
	char buffer[8 * MAX_LINE_BYTES + 1];
	bool is_inside_line = false;

	for (uint64_t at = map->read_bytes; at < size;) {
		ssize_t got = pread(map->fd, buffer, MIN(sizeof(buffer) - 1, size - at), at);
		char *line = buffer, *end;

		got = strnlen(buffer, MAX(got, 0));
		if (!got)
			return;
		buffer[got] = 0;
		for (; (end = memchr(line, '\n', buffer + got - line)); line = end + 1) {
			*end = 0;
			if (!is_inside_line)
				add_line(map, line, at + (line - buffer));
			is_inside_line = false;
			map->has_open_line = false;
			map->read_bytes = at + (end + 1 - buffer);
		}
		if (line == buffer) { /* the last line, or one that is longer than the buffer */
			if (!is_inside_line)
				map->has_open_line = add_line(map, line, at);
			is_inside_line = true;
		}
		at += line == buffer ? got : line - buffer;
	}
}

static void read_mark(const struct perf_map *map, char mark[MARK_BYTES])
{
	size_t size = MIN(map->read_bytes, MARK_BYTES);

	if (pread(map->fd, mark, size, map->read_bytes - size) != (ssize_t)size)
		size = 0;
	memset(mark + size, 0, MARK_BYTES - size);
}

static int64_t modified_ns(const struct stat *status)
{
	return (int64_t)((uint64_t)status->st_mtim.tv_sec * NS_PER_SECOND +
			 status->st_mtim.tv_nsec);
}

/* Node appends to its map, but a JVM writes a whole new one each time it is asked. */
static bool has_only_grown(const struct perf_map *map, const struct stat *status)
{
	char mark[MARK_BYTES];

	read_mark(map, mark);
	return status->st_ino == map->status.st_ino && status->st_size > map->status.st_size &&
	       !memcmp(mark, map->mark, MARK_BYTES);
}

static void catch_up(struct perf_map *map, const struct stat *status)
{
	if (status->st_ino == map->status.st_ino && status->st_size == map->status.st_size &&
	    modified_ns(status) == modified_ns(&map->status))
		return;
	if (!has_only_grown(map, status))
		forget_entries(map);
	g_array_set_size(map->entries, map->entries->len - map->has_open_line);
	map->has_open_line = false;
	read_lines(map, status->st_size);
	read_mark(map, map->mark);
	map->status = *status;
}

static enum perf_map_state refresh(struct perf_map *map)
{
	struct stat status;

	if (map->directory_fd < 0)
		return PERF_MAP_ABSENT;

	/* The name may be a symlink, but not to anything outside the directory. */
	int fd = safe_open(map->directory_fd, map->name);

	if (fd < 0 && errno != ENOENT)
		return PERF_MAP_REFUSED;
	/* If the file was deleted, the one that is open still serves. */
	if (fd >= 0) {
		close_fd(&map->fd);
		map->fd = fd;
	}
	if (map->fd < 0 || fstat(map->fd, &status) || modified_ns(&status) < map->oldest_ns)
		return PERF_MAP_ABSENT;
	if ((status.st_uid && status.st_uid != map->owner) ||
	    (uint64_t)status.st_size >= MAX_FILE_BYTES)
		return PERF_MAP_REFUSED;
	catch_up(map, &status);
	return PERF_MAP_READ;
}

/* NULL if the line is no longer what it was. */
static char *read_name(const struct perf_map *map, const struct entry *entry)
{
	char line[MAX_LINE_BYTES + 1];
	ssize_t got = pread(map->fd, line, MAX_LINE_BYTES, entry->line_offset);
	uint64_t start, size;

	line[MAX(got, 0)] = 0;
	*strchrnul(line, '\n') = 0;

	const char *name = parse_line(line, &start, &size);

	return name && start == entry->start && size == entry->size ? g_strchomp(g_strdup(name))
								    : NULL;
}

static int compare_addresses(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

enum perf_map_state perf_map_name(struct perf_map *map, const uint64_t *addresses, size_t count,
				  char **names)
{
	enum perf_map_state state = refresh(map);
	g_autoptr(GTree) nameless = g_tree_new(compare_addresses);

	for (size_t i = 0; i < count; i++) {
		names[i] = NULL;
		if (state == PERF_MAP_READ)
			g_tree_insert(nameless, (void *)&addresses[i], &names[i]);
	}
	for (size_t i = map->entries->len; i > 0 && g_tree_nnodes(nameless); i--) {
		const struct entry *entry = &g_array_index(map->entries, struct entry, i - 1);
		g_autofree char *name = NULL;
		GTreeNode *node;

		while ((node = g_tree_lower_bound(nameless, &entry->start)) &&
		       *(uint64_t *)g_tree_node_key(node) - entry->start < entry->size) {
			name = name ?: read_name(map, entry);
			*(char **)g_tree_node_value(node) = g_strdup(name);
			g_tree_remove(nameless, g_tree_node_key(node));
		}
	}
	return state;
}
