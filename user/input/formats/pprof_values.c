/* Which of the values in another tool's pprof file to show. A Go heap profile has four. */
#include "base/notice.h"
#include "input/formats/pprof_file.h"

static struct pprof_value_type *type_at(const struct pprof_file *file, size_t index)
{
	return &g_array_index(file->value_types, struct pprof_value_type, index);
}

size_t pprof_find_value(const struct pprof_file *file, const char *name)
{
	for (guint i = 0; i < file->value_types->len; i++)
		if (g_strcmp0(type_at(file, i)->name, name) == 0)
			return i;
	return NO_VALUE;
}

static bool survey_sample(struct pprof_file *file, const void *part, GError **error)
{
	const Pprof__Sample *sample = part;
	bool is_counted =
		file->samples_value < sample->n_value && sample->value[file->samples_value] > 0;

	for (size_t i = 0; i < MIN(sample->n_value, file->value_types->len); i++) {
		type_at(file, i)->has_positive |= sample->value[i] > 0;
		type_at(file, i)->has_negative |= sample->value[i] < 0;
		type_at(file, i)->has_uncounted |= sample->value[i] && !is_counted;
	}
	return true;
}

static bool can_show(const struct pprof_value_type *type)
{
	return type->has_positive && !type->has_negative;
}

/* A new list, such as "alloc_objects, alloc_space"; of the first few if there are many. */
static char *names_to_show(const struct pprof_file *file)
{
	GString *names = g_string_new(NULL);

	for (guint i = 0; i < file->value_types->len && names->len < 500; i++)
		if (can_show(type_at(file, i)))
			g_string_append_printf(names, "%s%.100s", names->len ? ", " : "",
					       type_at(file, i)->name);
	return g_string_free(names, false);
}

/* As in pprof, the last unless the file names one. Beside a count of samples, the other is it. */
static size_t default_value(struct pprof_file *file)
{
	size_t last = file->value_types->len - 1;
	size_t named = pprof_find_value(
		file, pprof_file_string(file, pprof_file_number(file, "default_sample_type")));

	return named == NO_VALUE || (last == 1 && named == file->samples_value) ? last : named;
}

/* CPU time if it can be shown, or else the last that can. */
static size_t substitute_value(const struct pprof_file *file)
{
	size_t cpu = pprof_find_value(file, "cpu"), index = file->value_types->len;

	if (cpu != NO_VALUE && can_show(type_at(file, cpu)))
		return cpu;
	while (index-- > 0 && !can_show(type_at(file, index)))
		;
	return index;
}

bool pprof_choose_value(struct pprof_file *file, const char *asked, GError **error)
{
	if (!pprof_file_visit(file, "sample", survey_sample, error))
		return false;

	g_autofree char *others = names_to_show(file);
	size_t chosen = pprof_find_value(file, asked);
	bool was_asked = chosen != NO_VALUE;
	const struct pprof_value_type *type =
		type_at(file, was_asked ? chosen : (chosen = default_value(file)));

	if (type->has_negative && (was_asked || !*others))
		return error_failed(error,
				    "it has negative values of %.100s, as a difference of profiles "
				    "does; give the two profiles to 'hotmap diff'%s%s",
				    type->name, *others ? ", or choose with -e among " : "",
				    others);
	if (!can_show(type) && *others) {
		const char *name = type->name,
			   *fault = type->has_negative ? "has negative values" : "is all zero";

		if (!was_asked)
			type = type_at(file, chosen = substitute_value(file));
		notice_once("this pprof file's %.100s %s%s%.100s; -e chooses among %s", name, fault,
			    was_asked ? "" : ", so it is shown by ", was_asked ? "" : type->name,
			    others);
	} else if (asked && !was_asked && strchr(others, ',')) {
		notice_once("this pprof file has no value called %s; it has %s", asked, others);
	}
	profile_add_event(file->profile,
			  &(struct profile_event){ .name = type->name, .unit = type->unit });
	file->weight_values[0] = chosen;
	if (file->samples_value != NO_VALUE && !type->has_uncounted)
		return true;
	file->samples_value = chosen;
	profile_add_note(file->profile, "The file counts no samples; its %s (%s) stand for them.",
			 type->name, type->unit);
	return true;
}
