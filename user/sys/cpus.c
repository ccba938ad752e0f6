#include "sys/cpus.h"

#include <stdlib.h>

static int compare_cpus(const void *one, const void *other)
{
	return *(const int *)one - *(const int *)other;
}

GArray *cpus_create(void)
{
	return g_array_new(false, false, sizeof(int));
}

bool cpus_contain(const GArray *cpus, int cpu)
{
	return g_array_binary_search((GArray *)cpus, &cpu, compare_cpus, NULL);
}

static bool parse_cpu(char *text, guint64 *cpu)
{
	return g_ascii_string_to_unsigned(g_strstrip(text), 10, 0, CPUS_MAX - 1, cpu, NULL);
}

bool cpus_parse(const char *list, GArray *cpus)
{
	g_auto(GStrv) ranges = g_strsplit(list, ",", -1);
	bool present[CPUS_MAX] = {};

	for (char **range = ranges; *range; range++) {
		g_auto(GStrv) ends = g_strsplit(*range, "-", 2);
		guint64 first, last;

		if (!ends[0] || !parse_cpu(ends[0], &first) ||
		    !parse_cpu(ends[1] ? ends[1] : ends[0], &last) || last < first)
			return false;
		while (first <= last)
			present[first++] = true;
	}
	for (guint i = 0; i < cpus->len; i++)
		present[g_array_index(cpus, int, i)] = true;
	g_array_set_size(cpus, 0);
	for (int cpu = 0; cpu < CPUS_MAX; cpu++)
		if (present[cpu])
			g_array_append_val(cpus, cpu);
	return ranges[0];
}

GArray *cpus_read(const char *path)
{
	GArray *cpus = cpus_create();
	g_autofree char *list = NULL;

	if (g_file_get_contents(path, &list, NULL, NULL))
		cpus_parse(list, cpus);
	return cpus;
}

GArray *cpus_online(void)
{
	return cpus_read("/sys/devices/system/cpu/online");
}

char *cpus_describe(const GArray *cpus)
{
	const int *cpu = (const int *)cpus->data;
	GString *list = g_string_new(NULL);

	for (guint first = 0, last = 0; first < cpus->len; first = ++last) {
		while (last + 1 < cpus->len && cpu[last + 1] == cpu[last] + 1)
			last++;
		g_string_append_printf(list, "%s%d", first ? "," : "", cpu[first]);
		if (last > first)
			g_string_append_printf(list, "-%d", cpu[last]);
	}
	return g_string_free(list, false);
}

int cpu_node(int cpu)
{
	g_autofree char *path = g_strdup_printf("/sys/devices/system/cpu/cpu%d", cpu);
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	const char *name;

	while (directory && (name = g_dir_read_name(directory)))
		if (g_str_has_prefix(name, "node") && g_ascii_isdigit(name[4]))
			return strtol(name + 4, NULL, 10);
	return 0;
}
