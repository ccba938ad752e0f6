#include "target/target.h"

#include "sys/cpus.h"

void target_init(struct target *target)
{
	*target = (struct target){
		.pids = g_array_new(false, false, sizeof(int)),
		.tids = g_array_new(false, false, sizeof(int)),
		.cgroups = g_ptr_array_new(),
		.cpus = cpus_create(),
	};
}

void target_deinit(struct target *target)
{
	g_clear_pointer(&target->pids, g_array_unref);
	g_clear_pointer(&target->tids, g_array_unref);
	g_clear_pointer(&target->cgroups, g_ptr_array_unref);
	g_clear_pointer(&target->cpus, g_array_unref);
}

bool target_follows_command(const struct target *target)
{
	return target->command && !target->all && !target->pids->len && !target->tids->len &&
	       !target->cgroups->len && !target->cpus->len;
}

static void append_ids(GString *text, const char *kind, const GArray *ids)
{
	if (ids->len)
		g_string_append_printf(text, "%s%s ", text->len ? " in " : "", kind);
	for (guint i = 0; i < ids->len; i++)
		g_string_append_printf(text, "%s%d", i ? "," : "", g_array_index(ids, int, i));
}

char *target_describe(const struct target *target)
{
	if (target_follows_command(target))
		return g_strdup_printf("command %s and its descendants", target->command[0]);

	GString *text = g_string_new(NULL);
	g_autofree char *cpus = cpus_describe(target->cpus);

	append_ids(text, "thread", target->tids);
	append_ids(text, "pid", target->pids);
	if (target->children)
		g_string_append(text, target->pids->len > 1 ? " and their descendants"
							    : " and its descendants");
	if (target->cgroups->len)
		g_string_append(text, text->len ? " in cgroup " : "cgroup ");
	for (guint i = 0; i < target->cgroups->len; i++)
		g_string_append_printf(text, "%s%s", i ? "," : "",
				       (char *)target->cgroups->pdata[i]);
	if (!text->len)
		g_string_append(text, "all processes");
	if (*cpus)
		g_string_append_printf(text, " on CPU %s", cpus);
	return g_string_free(text, false);
}
