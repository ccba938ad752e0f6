/*
 * spread_stacks FOLDED INTERVALS SECONDS EACH OUTPUT: spreads the stacks of a folded file over
 * intervals of so many seconds, which end now. Each interval gets EACH of them, in turn, and the
 * first hundredth of those is the same in all.
 *
 * An OUTPUT that is a folder gets a file for each interval, as from the agent.
 */
#include "base/quantity.h"
#include "input/input.h"
#include "output/output.h"
#include "profile/merge.h"

#define STEADY_PART 100

static bool save(const struct profile *profile, char *path, GError **error)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new();

	g_ptr_array_add(paths, path);

	g_autoptr(outputs) outputs =
		outputs_open(&(struct output_request){ .paths = paths }, profile->kind, error);

	return outputs && outputs_write(outputs, profile, error) && outputs_finish(outputs, error);
}

/* Adds the interval of that number to `sum`. */
static bool add_interval(struct profile *sum, const struct profile *all, guint number, guint each,
			 struct window window, GError **error)
{
	g_autoptr(GPtrArray) samples = g_ptr_array_new();
	g_autoptr(GArray) windows = g_array_new(false, false, sizeof(struct window));
	struct profile part = *all;

	for (guint64 i = 0; i < each; i++) {
		guint64 turn = i < each / STEADY_PART ? i : (guint64)number * each + i;

		/* A prime stride mixes stacks that are neighbours in the file. */
		g_ptr_array_add(samples, all->samples->pdata[turn * 7919 % all->samples->len]);
	}
	part.samples = samples;
	part.windows = g_array_append_val(windows, window);
	if (!profile_merge(sum, &part, NULL, error))
		return false;
	sum->accounting.taken = sum->accounting.complete = sum->accounting.shown;
	return true;
}

static bool spread(char **argv, GError **error)
{
	g_autoptr(profile) all =
		input_read((const char *[]){ argv[1], NULL }, &(struct input_options){}, error);
	g_autoptr(profile) sum = profile_create(PROFILE_STACKS);
	int64_t count = g_ascii_strtoll(argv[2], NULL, 10);
	int64_t length_ns = g_ascii_strtod(argv[3], NULL) * NS_PER_SECOND;
	int64_t start_ns = g_get_real_time() / G_USEC_PER_SEC * NS_PER_SECOND - count * length_ns;
	bool is_folder = g_file_test(argv[5], G_FILE_TEST_IS_DIR);

	for (int64_t i = 0; all && i < count; i++) {
		struct window window = { start_ns + i * length_ns, length_ns };
		g_autofree char *name = window_file_name(window);
		g_autofree char *path = g_build_filename(argv[5], name, NULL);

		if (!add_interval(sum, all, i, g_ascii_strtoll(argv[4], NULL, 10), window, error) ||
		    (is_folder && !save(sum, path, error)))
			return false;
		if (is_folder) {
			profile_destroy(sum);
			sum = profile_create(PROFILE_STACKS);
		}
	}
	return all && (is_folder || save(sum, argv[5], error));
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;

	if (argc != 6)
		return 2;
	if (spread(argv, &error))
		return 0;
	g_printerr("%s\n", error->message);
	return 1;
}
