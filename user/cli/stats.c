#include "cli/stats.h"

#include "base/notice.h"

bool stats_open(const char *path, struct whole_file **file, GError **error)
{
	*file = path ? whole_file_open(path, error) : NULL;
	return !path || *file;
}

bool stats_report(const struct accounting *accounting, struct whole_file *file, GError **error)
{
	g_autofree char *summary = accounting_summary(accounting);

	notice("%s", summary);
	if (!accounting->shown && tally_get(accounting->lost, LOST_FILTERED))
		notice("no sample passed the filters; leave them out to see what there is");
	if (!file)
		return true;

	json_object *json = accounting_to_json(accounting);

	fprintf(whole_file_stream(file), "%s\n", json_object_to_json_string(json));
	json_object_put(json);
	return whole_file_commit(file, error);
}
