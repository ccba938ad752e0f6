#include "input/perfdata/recording.h"

#include "base/word_hash.h"
#include "elf/image.h"
#include "sys/cpus.h"

enum {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_CPUID = 9,
	FEATURE_EVENT_DESC = 12,
	FEATURE_NUMA_TOPOLOGY = 14,
	FEATURE_PMU_MAPPINGS = 16,
	FEATURE_CACHE = 20,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_CLOCK_DATA = 29,
};

#define EVENT_UPDATE_NAME 2
#define BUILD_ID_BYTES 20
#define BUILD_ID_HAS_SIZE (1 << 15)
#define MAX_NODES 1024

static void destroy_event(void *event)
{
	g_free(((struct recorded_event *)event)->name);
	g_free(event);
}

void recording_init(struct recording *recording)
{
	*recording = (struct recording){
		.arch = arch_native(),
		.events = g_ptr_array_new_with_free_func(destroy_event),
		.events_by_id = g_hash_table_new(word_hash, NULL),
		.build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.pmu_names = g_hash_table_new_full(word_hash, NULL, NULL, g_free),
		.cpu_nodes = g_hash_table_new(NULL, NULL),
	};
}

void recording_deinit(struct recording *recording)
{
	g_ptr_array_unref(recording->events);
	g_hash_table_unref(recording->events_by_id);
	g_hash_table_unref(recording->build_ids);
	g_hash_table_unref(recording->pmu_names);
	g_hash_table_unref(recording->cpu_nodes);
	g_free(recording->host);
	g_free(recording->release);
	g_free(recording->cpu_id);
}

bool recording_add_event(struct recording *recording, struct cursor attr, struct cursor ids,
			 GError **error)
{
	if (attr.left < PERF_ATTR_SIZE_VER0)
		return error_failed(error, "this perf.data is damaged: an event is cut short");
	if (recording->events->len == RECORDING_MAX_EVENTS)
		return error_failed(error, "this perf.data has over %d events; record fewer",
				    RECORDING_MAX_EVENTS);

	struct recorded_event *event = g_new0(struct recorded_event, 1);

	memcpy(&event->attr, attr.at, MIN(attr.left, sizeof(event->attr)));
	g_ptr_array_add(recording->events, event);
	while (ids.left >= sizeof(uint64_t))
		g_hash_table_insert(recording->events_by_id, GSIZE_TO_POINTER(cursor_u64(&ids)),
				    event);
	return true;
}

/* perf writes a length, then that many bytes, padded with NULs. */
static char *read_string(struct cursor *cursor)
{
	struct cursor text = cursor_split(cursor, cursor_u32(cursor));

	return g_strndup((const char *)text.at, text.left);
}

static void replace(char **place, char *text)
{
	g_free(*place);
	*place = text;
}

char *recorded_build_id(const uint8_t *bytes, size_t size)
{
	return build_id_text(bytes, MIN(size, BUILD_ID_BYTES));
}

static void read_build_id(struct recording *recording, uint16_t misc, struct cursor body)
{
	cursor_take(&body, sizeof(uint32_t)); /* the machine's PID */

	const uint8_t *id = cursor_take(&body, BUILD_ID_BYTES + 4);
	const char *path = cursor_string(&body);

	if (path)
		g_hash_table_insert(recording->build_ids, g_strdup(path),
				    recorded_build_id(id, misc & BUILD_ID_HAS_SIZE
								  ? id[BUILD_ID_BYTES]
								  : BUILD_ID_BYTES));
}

static void read_build_ids(struct recording *recording, struct cursor section)
{
	while (section.left) {
		cursor_take(&section, sizeof(uint32_t));

		uint16_t misc = cursor_u16(&section);
		uint64_t size = cursor_u16(&section);

		read_build_id(recording, misc,
			      cursor_split(&section, size - sizeof(struct perf_event_header)));
	}
}

/* They come in the order of the events. */
static void read_event_names(struct recording *recording, struct cursor section)
{
	uint32_t count = cursor_u32(&section);
	uint32_t attr_size = cursor_u32(&section);

	for (uint32_t i = 0; i < MIN(count, recording->events->len) && !section.failed; i++) {
		struct recorded_event *event = recording->events->pdata[i];

		cursor_take(&section, attr_size);

		uint64_t ids = cursor_u32(&section);

		replace(&event->name, read_string(&section));
		cursor_take(&section, ids * sizeof(uint64_t));
	}
}

static void read_nodes(struct recording *recording, struct cursor section)
{
	uint32_t count = cursor_u32(&section);

	for (uint32_t i = 0; i < MIN(count, MAX_NODES) && !section.failed; i++) {
		uint32_t node = cursor_u32(&section) % MAX_NODES;

		cursor_take(&section, 2 * sizeof(uint64_t)); /* its memory */

		g_autofree char *list = read_string(&section);
		g_autoptr(GArray) cpus = cpus_create();

		if (!list || !cpus_parse(list, cpus))
			continue;
		for (guint j = 0; j < cpus->len; j++)
			g_hash_table_insert(recording->cpu_nodes,
					    GINT_TO_POINTER(g_array_index(cpus, int, j)),
					    GUINT_TO_POINTER(node + 1));
	}
}

static void read_pmus(struct recording *recording, struct cursor section)
{
	for (uint32_t count = cursor_u32(&section); count && !section.failed; count--) {
		uint32_t type = cursor_u32(&section);

		g_hash_table_insert(recording->pmu_names, GUINT_TO_POINTER(type),
				    read_string(&section));
	}
}

static void read_clock(struct recording *recording, struct cursor section)
{
	cursor_u64(&section); /* a version, and which clock */

	uint64_t wall_clock_ns = cursor_u64(&section);

	recording->wall_clock_offset_ns = (int64_t)(wall_clock_ns - cursor_u64(&section));
}

static void read_caches(struct recording *recording, struct cursor section)
{
	cursor_take(&section, sizeof(uint32_t)); /* a version */
	for (uint32_t count = cursor_u32(&section); count && !section.failed; count--) {
		uint32_t level = cursor_u32(&section);
		uint32_t line_bytes = cursor_u32(&section);

		cursor_u64(&section); /* its sets and ways; then its type, size and CPUs */
		for (int i = 0; i < 3; i++)
			g_free(read_string(&section));
		if (level == 1)
			recording->line_bytes = MAX(recording->line_bytes, line_bytes);
	}
}

static void read_arch(struct recording *recording, struct cursor section)
{
	g_autofree char *name = read_string(&section);

	if (name && *name)
		recording->arch = arch_of_uname(name);
}

void recording_add_feature(struct recording *recording, uint64_t feature, struct cursor section)
{
	switch (feature) {
	case FEATURE_BUILD_ID:
		read_build_ids(recording, section);
		break;
	case FEATURE_HOSTNAME:
		replace(&recording->host, read_string(&section));
		break;
	case FEATURE_OSRELEASE:
		replace(&recording->release, read_string(&section));
		break;
	case FEATURE_ARCH:
		read_arch(recording, section);
		break;
	case FEATURE_CPUID:
		replace(&recording->cpu_id, read_string(&section));
		break;
	case FEATURE_EVENT_DESC:
		read_event_names(recording, section);
		break;
	case FEATURE_NUMA_TOPOLOGY:
		read_nodes(recording, section);
		break;
	case FEATURE_PMU_MAPPINGS:
		read_pmus(recording, section);
		break;
	case FEATURE_CACHE:
		read_caches(recording, section);
		break;
	case FEATURE_DIR_FORMAT:
		recording->is_directory = true;
		break;
	case FEATURE_CLOCK_DATA:
		read_clock(recording, section);
		break;
	default:
		break;
	}
}

void recording_note_mapping(struct recording *recording, const struct record *record)
{
	struct cursor body = record->body;
	uint32_t type = record->header.type;

	if ((type != PERF_RECORD_MMAP && type != PERF_RECORD_MMAP2) ||
	    (record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
		return;
	cursor_u64(&body); /* the task */
	recording->mapping_bits |= cursor_u64(&body);
	recording->mapping_bits |= cursor_u64(&body);
	cursor_take(&body, type == PERF_RECORD_MMAP2 ? 40 : 8); /* the offset, and which file */
	recording->has_vdso |= g_strcmp0(cursor_string(&body), "[vdso]") == 0;
}

/*
 * No header has the size of a page. Mappings are made of whole pages, and a vDSO of so few that it
 * gives the size away.
 */
struct memory_sizes recording_sizes(const struct recording *recording)
{
	const struct arch *arch = recording->arch;
	uint64_t bits = recording->mapping_bits;

	if (!arch || !arch->sizes.page_bytes)
		return LEAST_SIZES;
	if (!recording->has_vdso)
		bits |= arch->sizes.page_bytes;
	return memory_sizes_of(bits & -bits, recording->line_bytes ?: arch->sizes.line_bytes);
}

static void update_event(struct recording *recording, struct cursor body)
{
	uint64_t what = cursor_u64(&body);
	struct recorded_event *event =
		g_hash_table_lookup(recording->events_by_id, GSIZE_TO_POINTER(cursor_u64(&body)));

	if (event && what == EVENT_UPDATE_NAME)
		replace(&event->name, g_strdup(cursor_string(&body)));
}

bool recording_add_record(struct recording *recording, const struct record *record, GError **error)
{
	struct cursor body = record->body;

	if (record->header.type == RECORD_ATTR) {
		struct cursor sizes = body;
		struct cursor attr = cursor_split(&body, cursor_u64(&sizes) >> 32);

		return recording_add_event(recording, attr, body, error);
	}
	if (record->header.type == RECORD_FEATURE) {
		uint64_t feature = cursor_u64(&body);

		recording_add_feature(recording, feature, body);
	} else if (record->header.type == RECORD_BUILD_ID) {
		read_build_id(recording, record->header.misc, body);
	} else if (record->header.type == RECORD_EVENT_UPDATE) {
		update_event(recording, body);
	}
	return true;
}
