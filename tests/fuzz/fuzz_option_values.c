/* The small parsers of what users, clients, folders and the kernel give us. */
#include <stdlib.h>

#include "agent/address.h"
#include "agent/protocols/pyroscope.h"
#include "agent/secret.h"
#include "base/quantity.h"
#include "base/text.h"
#include "input/folder.h"
#include "memory_file.h"
#include "profile/cgroup_labels.h"
#include "sys/cpus.h"
#include "sys/kernel_faults.h"
#include "sys/pmu.h"

static void read_as_time(const char *text)
{
	g_autofree char *with_range = g_strconcat("/proc/self/fdinfo@", text, NULL);
	g_autoptr(folder) folder = NULL;
	struct window window;

	time_parse_since("time", text, &(struct time_range){}, NULL);
	folder_list(with_range, (struct time_range){}, &folder, NULL);
	g_assert(!window_of_file_name(text, &window) || g_str_has_suffix(text, "ms.pb.gz"));
}

static void read_as_numbers(const char *text)
{
	g_autoptr(GArray) cpus = cpus_create();
	struct perf_event_attr attr = {};
	uint64_t number;

	g_assert(!quantity_parse_size("size", text, &number, NULL) || number);
	g_assert(!quantity_parse_count("count", text, 1, 600, &number, NULL) || number - 1 < 600);
	g_assert(!cpus_parse(text, cpus) || cpus->len);
	g_assert(!pmu_place_term(text, "term", 1, &attr, NULL) ||
		 __builtin_popcountll(attr.config | attr.config1 | attr.config2) == 1);
	kernel_version_can_lock_up(text, text, text);
}

static void read_as_name(const char *text)
{
	g_autofree char *printable = text_printable(text);
	struct cgroup_labels labels = cgroup_labels_of(text);

	g_assert(text_is_printable(printable));
	g_assert(strstr(text, labels.unit) && strstr(text, labels.container_id));
	g_assert(!pyroscope_check_label("name", text, NULL) || !strpbrk(text, "{},=\n"));
	host_is_loopback(text);
}

/* A secret goes into a header, so it must be one line. */
static void read_as_token_file(const uint8_t *data, size_t size)
{
	autoclose int fd = memory_file(data, size);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autofree char *secret = secret_read("file", path, NULL);

	g_assert(!secret || (*secret && !strpbrk(secret, "\r\n")));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);

	if (!text)
		return 0;
	read_as_time(text);
	read_as_numbers(text);
	read_as_name(text);
	read_as_token_file(data, size);
	return 0;
}
