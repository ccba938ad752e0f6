#include "runtimes/codes.h"

#include "counts.h"
#include "runtimes/table.h"

struct code {
	bool is_withdrawn;
	uint64_t needed_at_drain; /* once it is withdrawn */
	size_t bytes;
	uint64_t message[];
};

struct codes {
	GHashTable *by_id;
	uint32_t count, most_count; /* these four: of those that are not withdrawn */
	size_t bytes, most_bytes;
	size_t held_bytes; /* of all */
	uint64_t drains;
};

/* With the allocator's header, and a place in the table. */
static size_t held_bytes_of(const struct code *code)
{
	return code ? sizeof(*code) + code->bytes + 48 : 0;
}

struct codes *codes_create(uint32_t most_codes, size_t most_bytes)
{
	struct codes *codes = g_new0(struct codes, 1);

	codes->by_id = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	codes->most_count = most_codes;
	codes->most_bytes = most_bytes;
	return codes;
}

void codes_destroy(struct codes *codes)
{
	g_hash_table_unref(codes->by_id);
	g_free(codes);
}

void codes_add(struct codes *codes, const struct code_message *message, size_t bytes)
{
	struct code *code = g_hash_table_lookup(codes->by_id, GSIZE_TO_POINTER(message->id));

	if (code && !code->is_withdrawn)
		return;

	const struct runtime *runtime = &runtime_table[message->runtime % RUNTIME_KINDS];
	g_autoptr(GBytes) shrunk = runtime->shrink ? runtime->shrink(message, bytes) : NULL;

	if (shrunk)
		message = g_bytes_get_data(shrunk, &bytes);
	codes->held_bytes -= held_bytes_of(code);
	code = g_malloc0(sizeof(*code) + bytes);
	code->bytes = bytes;
	memcpy(code->message, message, bytes);
	g_hash_table_insert(codes->by_id, GSIZE_TO_POINTER(message->id), code);
	codes->held_bytes += held_bytes_of(code);
	codes->count++;
	codes->bytes += bytes;
}

struct naming {
	struct runtime_naming common;
	struct codes *codes;
};

static const struct code_message *find_code(struct runtime_naming *naming, uint64_t id,
					    size_t *bytes)
{
	struct codes *codes = ((struct naming *)naming)->codes;
	struct code *code = g_hash_table_lookup(codes->by_id, GSIZE_TO_POINTER(id));

	if (!code)
		return NULL;
	code->needed_at_drain = codes->drains;
	*bytes = code->bytes;
	return (const void *)code->message;
}

const struct runtime *codes_name(struct codes *codes, uint64_t frame, GArray *lines)
{
	struct naming naming = { { lines, find_code }, codes };
	size_t bytes;
	const struct code_message *code = find_code(&naming.common, FRAME_CODE_ID(frame), &bytes);

	if (!code)
		return NULL;

	const struct runtime *runtime = &runtime_table[code->runtime % RUNTIME_KINDS];

	if (runtime->name(code, bytes, FRAME_POSITION(frame), &naming.common))
		return runtime;
	g_array_set_size(lines, 0);
	return NULL;
}

size_t codes_bytes(const struct codes *codes)
{
	return codes->held_bytes;
}

bool codes_are_full(const struct codes *codes)
{
	return codes->count >= codes->most_count || codes->bytes >= codes->most_bytes;
}

void codes_drained(struct codes *codes,
		   void (*withdraw)(const struct code_message *code, void *context), void *context)
{
	GHashTableIter each;
	void *item;

	codes->drains++;
	if (!codes_are_full(codes))
		return;
	g_hash_table_iter_init(&each, codes->by_id);
	while (g_hash_table_iter_next(&each, NULL, &item)) {
		struct code *code = item;

		if (!code->is_withdrawn) {
			withdraw((const void *)code->message, context);
			code->is_withdrawn = true;
			code->needed_at_drain = codes->drains;
		} else if (codes->drains >= code->needed_at_drain + GENERATIONS) {
			codes->held_bytes -= held_bytes_of(code);
			g_hash_table_iter_remove(&each);
		}
	}
	codes->count = codes->bytes = 0;
}
