#include "sys/pmu.h"

#include <stdlib.h>

#include "sys/cpus.h"

char *sysfs_read(const char *folder, const char *file)
{
	g_autofree char *path = g_build_filename(folder, file, NULL);
	char *text;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

static int compare_names(const void *one, const void *other)
{
	return strverscmp(*(char *const *)one, *(char *const *)other);
}

/* Names with a dot are left out: they hold the unit or the scale of another. */
static GPtrArray *list_folder(const char *path)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);

	for (const char *name; folder && (name = g_dir_read_name(folder));)
		if (!strchr(name, '.'))
			g_ptr_array_add(names, g_strdup(name));
	g_ptr_array_sort(names, compare_names);
	return names;
}

static void pmu_destroy(void *data)
{
	struct pmu *pmu = data;

	g_clear_pointer(&pmu->cpus, g_array_unref);
	g_free(pmu->path);
	g_free(pmu->name);
	g_free(pmu);
}

static struct pmu *pmu_read(const char *devices, const char *name)
{
	g_autofree char *path = g_build_filename(devices, name, NULL);
	g_autofree char *type = sysfs_read(path, "type");
	g_autofree char *cores = sysfs_read(path, "cpus");
	g_autofree char *sockets = sysfs_read(path, "cpumask");

	if (!type)
		return NULL;

	struct pmu *pmu = g_new0(struct pmu, 1);

	pmu->name = g_strdup(name);
	pmu->path = g_steal_pointer(&path);
	pmu->type = strtoul(type, NULL, 10);
	pmu->is_core = cores || g_str_equal(name, "cpu");
	pmu->is_uncore = sockets && !pmu->is_core;
	if (cores || pmu->is_uncore) {
		pmu->cpus = cpus_create();
		cpus_parse(cores ? cores : sockets, pmu->cpus);
	}
	return pmu;
}

GPtrArray *pmus_read(const char *devices)
{
	GPtrArray *pmus = g_ptr_array_new_with_free_func(pmu_destroy);
	g_autoptr(GPtrArray) names = list_folder(devices);

	for (guint i = 0; i < names->len; i++) {
		struct pmu *pmu = pmu_read(devices, names->pdata[i]);

		/* A kind of core that is all offline has nowhere to open. */
		if (pmu && pmu->cpus && pmu->cpus->len == 0)
			pmu_destroy(pmu);
		else if (pmu)
			g_ptr_array_insert(pmus, pmu->type == PERF_TYPE_RAW ? 0 : -1, pmu);
	}
	return pmus;
}

int pmu_capability(const struct pmu *pmu, const char *name)
{
	g_autofree char *text = pmu_lookup(pmu, "caps", name, "");

	return text ? strtol(text, NULL, 10) : 0;
}

GPtrArray *pmu_names(const struct pmu *pmu, const char *folder)
{
	g_autofree char *path = g_build_filename(pmu->path, folder, NULL);

	return list_folder(path);
}

char *pmu_lookup(const struct pmu *pmu, const char *folder, const char *name, const char *suffix)
{
	g_autofree char *as_spelt = g_strconcat(folder, "/", name, suffix, NULL);
	char *text = strpbrk(name, "./") ? NULL : sysfs_read(pmu->path, as_spelt);

	/* POWER's hypervisor has a PMU with thousands of events. */
	if (text)
		return text;

	g_autoptr(GPtrArray) names = pmu_names(pmu, folder);

	for (guint i = 0; i < names->len; i++) {
		if (g_ascii_strcasecmp(names->pdata[i], name) != 0)
			continue;

		g_autofree char *file = g_strconcat(folder, "/", names->pdata[i], suffix, NULL);

		return sysfs_read(pmu->path, file);
	}
	return NULL;
}

bool pmu_has_event(const struct pmu *pmu, const char *name)
{
	g_autofree char *terms = pmu_lookup(pmu, "events", name, "");

	return terms;
}

bool pmu_place_term(const char *format, const char *term, uint64_t value,
		    struct perf_event_attr *attr, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(format, ":", 2);
	g_autoptr(GArray) bits = cpus_create(); /* bits are listed as CPUs are */
	__u64 *field = !g_strcmp0(parts[0], "config")	 ? &attr->config
		       : !g_strcmp0(parts[0], "config1") ? &attr->config1
		       : !g_strcmp0(parts[0], "config2") ? &attr->config2
							 : NULL;

	if (!field || !parts[1] || !cpus_parse(parts[1], bits) ||
	    g_array_index(bits, int, bits->len - 1) > 63)
		return error_failed(error, "the term '%s' lies at '%s', which hotmap cannot set",
				    term, format);
	if (bits->len < 64 && value >> bits->len)
		return error_usage(error, "%s=%#lx is too large; the most is %#lx", term, value,
				   (1UL << bits->len) - 1);
	for (guint i = 0; i < bits->len; i++) {
		int bit = g_array_index(bits, int, i);

		*field = (*field & ~(1UL << bit)) | (value >> i & 1) << bit;
	}
	return true;
}
