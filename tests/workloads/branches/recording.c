#include "recording.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HEADER_WORDS 13
#define MOST_MAPPINGS 64

static void put(struct recording *recording, const void *bytes, size_t size)
{
	if (size && fwrite(bytes, size, 1, recording->file) != 1)
		err(1, "cannot write the recording");
}

static void put_header(struct recording *recording, uint64_t file_size)
{
	uint64_t id = EVENT_ID, size = HEADER_WORDS * sizeof(uint64_t);
	uint64_t entry = sizeof(recording->attr) + 2 * sizeof(uint64_t);
	uint64_t id_list[] = { size + entry, sizeof(id) }, data = size + entry + sizeof(id);
	uint64_t header[HEADER_WORDS] = { 0, size, entry, size, entry, data, file_size - data };

	memcpy(header, "PERFILE2", sizeof(*header));
	rewind(recording->file);
	put(recording, header, sizeof(header));
	put(recording, &recording->attr, sizeof(recording->attr));
	put(recording, id_list, sizeof(id_list));
	put(recording, &id, sizeof(id));
}

void recording_begin(struct recording *recording, const char *path)
{
	recording->attr.size = sizeof(recording->attr);
	recording->attr.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
				       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
	recording->attr.sample_period = 1;
	recording->attr.sample_id_all = recording->attr.exclude_kernel = 1;
	recording->file = fopen(path, "we");
	if (!recording->file)
		err(1, "%s", path);
	put_header(recording, 0);
}

void recording_end(struct recording *recording)
{
	put_header(recording, ftell(recording->file));
	if (fclose(recording->file))
		err(1, "cannot write the recording");
}

void put_record(struct recording *recording, uint32_t type, uint16_t misc, const void *body,
		size_t size)
{
	struct perf_event_header header = { type, misc, sizeof(header) + size };

	put(recording, &header, sizeof(header));
	put(recording, body, size);
}

void put_sideband(struct recording *recording, uint32_t type, uint16_t misc, const uint64_t *words,
		  size_t count, const char *name)
{
	uint64_t body[1024] = {};

	for (size_t i = 0; i < count; i++)
		body[i] = words[i];
	if (name) {
		memcpy(body + count, name, strlen(name) + 1);
		count += strlen(name) / sizeof(*body) + 1;
	}
	body[count++] = both_ids(recording);
	body[count++] = ++recording->time;
	body[count++] = recording->cpu;
	body[count++] = EVENT_ID;
	put_record(recording, type, misc, body, count * sizeof(*body));
}

static int is_new(uint64_t start)
{
	static uint64_t known[MOST_MAPPINGS];

	for (int i = 0; i < MOST_MAPPINGS; i++) {
		if (known[i] == start)
			return 0;
		if (!known[i]) {
			known[i] = start;
			return 1;
		}
	}
	errx(1, "too many mappings");
}

void put_new_mappings(struct recording *recording)
{
	char line[4096], *at;

	snprintf(line, sizeof(line), "/proc/%u/maps", recording->pid);

	FILE *maps = fopen(line, "re");

	while (maps && fgets(line, sizeof(line), maps)) {
		uint64_t start = strtoul(line, &at, 16), end = strtoul(at + 1, &at, 16);
		char *name = strchr(line, '/');

		if (at[3] != 'x' || !name || !is_new(start))
			continue;

		uint64_t offset = strtoul(at + strlen(" r-xp "), &at, 16);
		uint64_t inode = strtoul(strchr(at + 1, ' '), NULL, 10);
		uint64_t access = (uint64_t)MAP_PRIVATE << 32 | PROT_READ | PROT_EXEC;

		*strchr(name, '\n') = 0;
		put_sideband(recording, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
			     (uint64_t[]){ both_ids(recording), start, end - start, offset, 0,
					   inode, 0, access },
			     8, name);
	}
	if (maps)
		fclose(maps);
}
