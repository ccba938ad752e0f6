#include "symbol/unloaded_code.h"

#include <bpf/libbpf.h>
#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/quantity.h"

#define PAGES_PER_CPU 8
/* Loaders try out small programs first, and the real one then takes their place. */
#define FLEETING_NS (10 * NS_PER_MS)

struct change {
	uint64_t time_ns;
	uint64_t start;
	uint32_t size;
	bool is_unload;
	bool is_unlikely; /* to have been sampled in this round, so it yields to any other */
	char *name;
};

struct unloaded_code {
	struct perf_buffer *buffer;
	GArray *changes; /* of this round, by time */
	GArray *earlier; /* of the round before, which ended after its samples were drained */
};

static enum bpf_perf_event_ret receive(void *context, int cpu, struct perf_event_header *header)
{
	struct unloaded_code *code = context;
	struct cursor record = cursor_over(header + 1, header->size - sizeof(*header));
	struct change change = { 0 };

	if (header->type != PERF_RECORD_KSYMBOL)
		return LIBBPF_PERF_EVENT_CONT;
	change.start = cursor_u64(&record);
	change.size = cursor_u32(&record);
	cursor_take(&record, sizeof(uint16_t)); /* the kind of code */
	change.is_unload = cursor_u16(&record) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	change.name = g_strdup(cursor_string(&record) ?: "");
	cursor_take(&record, record.left - sizeof(change.time_ns));
	change.time_ns = cursor_u64(&record);
	g_array_append_val(code->changes, change);
	return LIBBPF_PERF_EVENT_CONT;
}

static void clear_change(void *change)
{
	g_free(((struct change *)change)->name);
}

static GArray *create_changes(void)
{
	GArray *changes = g_array_new(false, false, sizeof(struct change));

	g_array_set_clear_func(changes, clear_change);
	return changes;
}

struct unloaded_code *unloaded_code_watch(int map_fd)
{
	struct unloaded_code *code = g_new(struct unloaded_code, 1);
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.ksymbol = true,
	};

	code->changes = create_changes();
	code->earlier = create_changes();
	code->buffer =
		perf_buffer__new_raw(map_fd, PAGES_PER_CPU, &attributes, receive, code, NULL);
	if (!code->buffer)
		g_clear_pointer(&code, unloaded_code_destroy);
	return code;
}

void unloaded_code_destroy(struct unloaded_code *code)
{
	if (!code)
		return;
	perf_buffer__free(code->buffer);
	g_array_unref(code->changes);
	g_array_unref(code->earlier);
	g_free(code);
}

static int compare_times(const void *a, const void *b)
{
	const struct change *left = a, *right = b;

	return (left->time_ns > right->time_ns) - (left->time_ns < right->time_ns);
}

void unloaded_code_catch_up(struct unloaded_code *code)
{
	g_autoptr(GHashTable) loads = g_hash_table_new(g_int64_hash, g_int64_equal);

	for (size_t i = 0; i < code->changes->len; i++)
		g_array_index(code->changes, struct change, i).is_unlikely = true;
	g_array_unref(code->earlier);
	code->earlier = code->changes;
	code->changes = create_changes();
	perf_buffer__consume(code->buffer);
	g_array_sort(code->changes, compare_times);
	for (size_t i = 0; i < code->changes->len; i++) {
		struct change *change = &g_array_index(code->changes, struct change, i);
		const struct change *load = g_hash_table_lookup(loads, &change->start);

		if (!change->is_unload)
			g_hash_table_insert(loads, &change->start, change);
		else if (load)
			change->is_unlikely = change->time_ns - load->time_ns < FLEETING_NS;
	}
}

/* Returns how many names claim the address, up to two, given `count` with one in `symbol`. */
static int count_claims(GArray *changes, bool is_unlikely, uint64_t address, int count,
			struct kernel_symbol *symbol)
{
	for (size_t i = 0; i < changes->len && count < 2; i++) {
		const struct change *change = &g_array_index(changes, struct change, i);

		if (!change->is_unload || change->is_unlikely != is_unlikely ||
		    address - change->start >= change->size ||
		    (count && !strcmp(change->name, symbol->name)))
			continue;
		*symbol = (struct kernel_symbol){ change->name, NULL, change->start, change->size };
		count++;
	}
	return count;
}

bool unloaded_code_correct(const struct unloaded_code *code, uint64_t address, bool is_loaded,
			   struct kernel_symbol *symbol)
{
	int count = count_claims(code->changes, false, address, is_loaded, symbol);

	if (!count)
		count = count_claims(code->earlier, true, address,
				     count_claims(code->changes, true, address, 0, symbol), symbol);
	return count == 1;
}
