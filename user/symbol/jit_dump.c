/*
 * The format is that of perf's jitdump-specification.txt. The file holds all the code too, so only
 * ranges are kept, in its order, and a name or a line is read again when it is wanted.
 */
#include "symbol/jit_dump.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/word_hash.h"

#define MAGIC 0x4a695444
#define HEADER_BYTES 40
#define FLAG_CPU_CLOCK 1
#define RECORD_HEAD_BYTES 16
#define LOAD_NAME_OFFSET 56
#define MOVE_BYTES 64

/* V8 puts this in the header's padding, and adds the size of an ELF header to its lines' addresses.
 */
#define V8_MARK 0xdeadbeef
#define V8_LINE_SHIFT 64
/* Node 20 frees some file names before it writes them, which spoils so many bytes. */
#define V8_SPOILT_BYTES 16

#define MAX_FILE_BYTES (4096 * MIB)
#define MAX_RECORDS 3000000
#define MAX_NAME_BYTES (8 * KIB)
#define MAX_LINES_BYTES MIB
#define BYTES_PER_LOAD 32 /* in the hash table */

enum record_kind {
	RECORD_LOAD,
	RECORD_MOVE,
	RECORD_LINES,
};

/* Where a function's records are in the file; 0 for none. It fits a hash table's value. */
union origin {
	struct {
		uint32_t load, lines;
	};
	void *packed;
};

/* From its time on, the range holds this code or, without an origin, none. */
struct placement {
	uint64_t start;
	uint64_t size;
	int64_t time_ns;
	union origin origin;
};

struct jit_dump {
	int fd;
	GArray *placements;
	GHashTable *origins; /* by the code's index */
	uint64_t read_bytes; /* up to the end of the last whole record */
	uint32_t record_count;
	bool is_from_v8;
	bool has_other_clock;
	/* The last record of lines, which comes before its load. */
	uint64_t lines_address;
	uint32_t lines_offset;
};

struct jit_dump *jit_dump_create(int fd)
{
	struct jit_dump dump = {
		.fd = fd,
		.placements = g_array_new(false, false, sizeof(struct placement)),
		.origins = g_hash_table_new(word_hash, NULL),
	};

	return g_memdup2(&dump, sizeof(dump));
}

void jit_dump_destroy(struct jit_dump *dump)
{
	if (!dump)
		return;
	close_fd(&dump->fd);
	g_array_unref(dump->placements);
	g_hash_table_unref(dump->origins);
	g_free(dump);
}

size_t jit_dump_bytes(const struct jit_dump *dump)
{
	return sizeof(*dump) + dump->placements->len * (sizeof(struct placement) + BYTES_PER_LOAD);
}

void jit_dump_trim(struct jit_dump *dump)
{
	g_array_unref(dump->placements);
	g_hash_table_remove_all(dump->origins);
	*dump = (struct jit_dump){ dump->fd, g_array_new(false, false, sizeof(struct placement)),
				   dump->origins };
}

void jit_name_clear(struct jit_name *name)
{
	g_free(name->function);
	g_free(name->file);
	*name = (struct jit_name){};
}

/* Over as much of the buffer as the file could fill. */
static struct cursor read_at(const struct jit_dump *dump, uint64_t offset, void *buffer,
			     size_t size)
{
	ssize_t got = pread(dump->fd, buffer, size, offset);

	return cursor_over(buffer, MAX(got, 0));
}

static bool read_header(struct jit_dump *dump)
{
	uint8_t bytes[HEADER_BYTES];
	struct cursor header = read_at(dump, 0, bytes, sizeof(bytes));
	uint32_t magic = cursor_u32(&header), version = cursor_u32(&header);
	uint32_t size = cursor_u32(&header);

	cursor_take(&header, sizeof(uint32_t)); /* the machine */
	dump->is_from_v8 = cursor_u32(&header) == V8_MARK;
	cursor_take(&header, sizeof(uint32_t) + sizeof(uint64_t)); /* the PID and a time */
	dump->has_other_clock = cursor_u64(&header) & FLAG_CPU_CLOCK;
	/* The specification has said both 1 and 2. */
	if (header.failed || magic != MAGIC || version < 1 || version > 2 || size < HEADER_BYTES)
		return false;
	dump->read_bytes = size;
	return true;
}

static void add_load(struct jit_dump *dump, struct cursor *body, int64_t time_ns)
{
	cursor_take(body, 2 * sizeof(uint64_t)); /* the task, and the address once more */

	uint64_t start = cursor_u64(body), size = cursor_u64(body), index = cursor_u64(body);
	union origin origin = { .load = dump->read_bytes,
				.lines = dump->lines_address == start ? dump->lines_offset : 0 };

	dump->lines_offset = 0;
	if (body->failed)
		return;
	g_array_append_vals(dump->placements, &(struct placement){ start, size, time_ns, origin },
			    1);
	g_hash_table_insert(dump->origins, GSIZE_TO_POINTER(index), origin.packed);
}

static void add_move(struct jit_dump *dump, struct cursor *body, int64_t time_ns)
{
	cursor_take(body, 2 * sizeof(uint64_t));

	uint64_t from = cursor_u64(body), to = cursor_u64(body), size = cursor_u64(body);
	void *index = GSIZE_TO_POINTER(cursor_u64(body));
	struct placement both[] = {
		{ from, size, time_ns },
		{ to, size, time_ns, { .packed = g_hash_table_lookup(dump->origins, index) } },
	};

	if (!body->failed)
		g_array_append_vals(dump->placements, both, G_N_ELEMENTS(both));
}

/* A record that is not whole yet is left for the next time. */
static bool read_records(struct jit_dump *dump, uint64_t file_size)
{
	int64_t now_ns = monotonic_ns();

	while (dump->read_bytes + RECORD_HEAD_BYTES <= file_size) {
		uint8_t bytes[MOVE_BYTES];
		struct cursor record = read_at(dump, dump->read_bytes, bytes, sizeof(bytes));
		uint32_t kind = cursor_u32(&record), size = cursor_u32(&record);
		int64_t time_ns = cursor_u64(&record);

		if (size < RECORD_HEAD_BYTES || dump->record_count == MAX_RECORDS)
			return false;
		if (dump->read_bytes + size > file_size)
			break;
		record.left = MIN(record.left, size - RECORD_HEAD_BYTES);
		if (kind == RECORD_LOAD) {
			add_load(dump, &record, time_ns);
		} else if (kind == RECORD_MOVE) {
			add_move(dump, &record, time_ns);
		} else if (kind == RECORD_LINES) {
			dump->lines_address = cursor_u64(&record);
			dump->lines_offset = dump->read_bytes;
		}
		dump->has_other_clock |= kind <= RECORD_MOVE && (time_ns <= 0 || time_ns > now_ns);
		dump->read_bytes += size;
		dump->record_count++;
	}
	return true;
}

static bool catch_up(struct jit_dump *dump)
{
	struct stat status;

	if (fstat(dump->fd, &status) || (uint64_t)status.st_size >= MAX_FILE_BYTES)
		return false;
	if ((uint64_t)status.st_size < dump->read_bytes)
		jit_dump_trim(dump);
	if (status.st_size < HEADER_BYTES)
		return true;
	return (dump->read_bytes || read_header(dump)) && read_records(dump, status.st_size);
}

/* The body of a record, up to a limit. Empty if it is no longer of that kind. */
static GBytes *read_body(const struct jit_dump *dump, uint32_t offset, enum record_kind kind,
			 size_t limit)
{
	uint8_t bytes[RECORD_HEAD_BYTES];
	struct cursor head = read_at(dump, offset, bytes, sizeof(bytes));
	bool is_there = cursor_u32(&head) == kind;
	size_t size = cursor_u32(&head);

	size = is_there && size > sizeof(bytes) ? MIN(size - sizeof(bytes), limit) : 0;

	void *body = g_malloc(size);

	return g_bytes_new_take(body, read_at(dump, offset + sizeof(bytes), body, size).left);
}

static struct cursor cursor_of(GBytes *bytes)
{
	return cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static char *read_function(const struct jit_dump *dump, union origin origin)
{
	g_autoptr(GBytes) bytes = read_body(dump, origin.load, RECORD_LOAD, MAX_NAME_BYTES);
	struct cursor body = cursor_of(bytes);

	cursor_take(&body, LOAD_NAME_OFFSET - RECORD_HEAD_BYTES);
	return body.left && *body.at ? g_strndup((const char *)body.at, body.left) : NULL;
}

/* V8 calls a function "KIND:NAME FILE:LINE:COLUMN". NULL if this one is not like that. */
static char *script_of(const char *function)
{
	const char *space = strstr(function, " /") ?: strchr(function, ' ');
	g_autofree char *script = space ? g_strdup(space + 1) : NULL;

	for (int i = 0; i < 2; i++) {
		char *colon = script ? strrchr(script, ':') : NULL;

		if (!colon)
			return NULL;
		*colon = 0;
	}
	return g_steal_pointer(&script);
}

/* The lines of V8's baseline (^) and interpreted (~) code are by offsets in the bytecode. */
static bool counts_bytecodes(const struct jit_dump *dump, const char *function)
{
	const char *colon = strchr(function, ':');

	return dump->is_from_v8 && colon && (colon[1] == '^' || colon[1] == '~');
}

/* A line's file. What is the script's name but for a spoilt start counts as that. */
static const char *take_file(struct cursor *lines, const char *script)
{
	size_t length = script ? strlen(script) : 0, spoilt = MIN(length, V8_SPOILT_BYTES);
	const char *text = (const char *)lines->at;

	if (!script || lines->left <= length ||
	    memcmp(text + spoilt, script + spoilt, length - spoilt + 1) != 0 ||
	    (strlen(text) == length && text_is_printable(text)))
		return cursor_string(lines);
	cursor_take(lines, length + 1);
	return script;
}

/* An entry holds from its address to the next one's. A table with a senseless entry gives nothing.
 */
static void read_line(const struct jit_dump *dump, const struct placement *code, uint64_t address,
		      struct jit_name *name)
{
	g_autoptr(GBytes) bytes =
		read_body(dump, code->origin.lines, RECORD_LINES, MAX_LINES_BYTES);
	g_autofree char *script = dump->is_from_v8 ? script_of(name->function) : NULL;
	struct cursor lines = cursor_of(bytes);
	uint64_t base = cursor_u64(&lines) + (dump->is_from_v8 ? V8_LINE_SHIFT : 0), best = 0;
	const char *file = NULL;
	int32_t line = 0;

	for (uint64_t count = cursor_u64(&lines); count; count--) {
		uint64_t offset = cursor_u64(&lines) - base;
		int32_t its_line = cursor_u32(&lines);

		cursor_take(&lines, sizeof(uint32_t)); /* the column or discriminator */

		const char *its_file = take_file(&lines, script);

		if (!its_file || offset > code->size)
			return;
		if (offset <= address - code->start && offset >= best) {
			best = offset;
			file = its_file;
			line = its_line;
		}
	}
	if (line > 0 && *file && text_is_printable(file)) {
		name->file = g_strndup(file, MAX_NAME_BYTES);
		name->line = line;
	}
}

static int compare_addresses(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

/*
 * Goes back in time. `unsettled` maps each address that may have held other code earlier in the
 * span to its name. A second function settles an address, as does whatever was there when the span
 * began.
 */
static void apply(const struct jit_dump *dump, const struct placement *code, bool is_from_before,
		  GTree *unsettled)
{
	GTreeNode *node = g_tree_lower_bound(unsettled, &code->start);

	while (node && *(uint64_t *)g_tree_node_key(node) - code->start < code->size) {
		const uint64_t *address = g_tree_node_key(node);
		struct jit_name *name = g_tree_node_value(node);
		bool is_second = code->origin.load && name->function;

		if (is_second) {
			jit_name_clear(name);
			name->function = g_strdup(JIT_REPLACED_NAME);
		} else if (code->origin.load) {
			name->function = read_function(dump, code->origin) ?: g_strdup("[unknown]");
			if (code->origin.lines && !counts_bytecodes(dump, name->function))
				read_line(dump, code, *address, name);
		}
		if (is_second || is_from_before)
			g_tree_remove(unsettled, address);
		node = g_tree_upper_bound(unsettled, address);
	}
}

bool jit_dump_name(struct jit_dump *dump, int64_t since_ns, int64_t until_ns,
		   const uint64_t *addresses, size_t count, struct jit_name *names)
{
	g_autoptr(GTree) unsettled = g_tree_new(compare_addresses);

	for (size_t i = 0; i < count; i++) {
		names[i] = (struct jit_name){};
		g_tree_insert(unsettled, (void *)&addresses[i], &names[i]);
	}
	if (!catch_up(dump))
		return false;
	for (size_t i = dump->placements->len; i > 0 && g_tree_nnodes(unsettled); i--) {
		const struct placement *code =
			&g_array_index(dump->placements, struct placement, i - 1);
		bool is_from_before = !dump->has_other_clock && code->time_ns <= since_ns;
		bool is_from_after = !dump->has_other_clock && code->time_ns > until_ns;

		if (is_from_before || (code->origin.load && !is_from_after))
			apply(dump, code, is_from_before, unsettled);
	}
	return true;
}
