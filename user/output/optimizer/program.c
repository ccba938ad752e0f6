#include "output/optimizer/program.h"

#include "analysis/frame.h"
#include "arch/arch.h"
#include "base/notice.h"
#include "elf/safe_open.h"
#include "elf/symbols.h"
#include "profile/waits.h"

/* With this share, a program is chosen over the scripts and tools that ran beside it. */
#define CLEAR_SHARE 0.9
#define MOST_LISTED 5

struct candidate {
	const struct module *module;
	uint64_t samples;
};

const struct stack *running_stack(const struct sample_key *key)
{
	return key->state > STATE_RUNNING ? NULL : wait_stack_of(key).waiter;
}

static void count_for(GHashTable *files, const struct location *location, uint64_t samples)
{
	const struct module *module = location->module;

	if (module && module->kind == MODULE_FILE && module->path)
		g_hash_table_insert(
			files, (void *)module,
			GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(files, module)) +
					 samples));
}

static int compare_candidates(const void *one_item, const void *other_item)
{
	const struct candidate *one = one_item, *other = other_item;

	if (one->samples != other->samples)
		return one->samples < other->samples ? 1 : -1;
	return strcmp(one->module->path, other->module->path);
}

/* Each file that has samples or branches, as a struct candidate; the hottest first. */
static GArray *sampled_files(const struct profile *profile)
{
	g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
	GArray *candidates = g_array_new(false, false, sizeof(struct candidate));
	void *module, *samples;
	GHashTableIter each;

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		const struct stack *stack = running_stack(&sample->key);

		if (stack)
			count_for(files, stack->location, sample->values.samples);
	}
	for (guint i = 0; i < profile->branches->len; i++)
		count_for(files, profile_branch(profile, i)->key.from, 0);
	g_hash_table_iter_init(&each, files);
	while (g_hash_table_iter_next(&each, &module, &samples))
		g_array_append_vals(candidates,
				    &(struct candidate){ module, GPOINTER_TO_SIZE(samples) }, 1);
	g_array_sort(candidates, compare_candidates);
	return candidates;
}

static const struct candidate *candidate_at(const GArray *candidates, guint index)
{
	return &g_array_index(candidates, struct candidate, index);
}

static char *list_candidates(const GArray *candidates)
{
	GString *list = g_string_new(NULL);

	for (guint i = 0; i < MIN(candidates->len, MOST_LISTED); i++)
		g_string_append_printf(list, "%s%s", i ? ", " : "",
				       candidate_at(candidates, i)->module->path);
	if (candidates->len > MOST_LISTED)
		g_string_append_printf(list, " and %u more", candidates->len - MOST_LISTED);
	return g_string_free(list, false);
}

static bool is_program(const struct module *module)
{
	const char *name = module_short_name(module);

	return *name != '[' && !g_str_has_suffix(name, ".so") && !strstr(name, ".so.");
}

/* NULL unless one program stands out. */
static const struct module *main_program(const GArray *candidates)
{
	const struct module *first = NULL;
	uint64_t own = 0, all = 0;

	for (guint i = 0; i < candidates->len; i++) {
		const struct candidate *candidate = candidate_at(candidates, i);

		if (!is_program(candidate->module))
			continue;
		first = first ?: candidate->module;
		all += candidate->samples;
		if (strcmp(first->path, candidate->module->path) == 0)
			own += candidate->samples;
	}
	return (double)own >= CLEAR_SHARE * (double)all ? first : NULL;
}

static bool note_local_function(const struct symbol *symbol, void *found)
{
	*(bool *)found |= symbol->is_local;
	return !symbol->is_local;
}

static struct binary *open_under(int root_fd, const char *path, GError **error)
{
	int fd = safe_open(root_fd, path);
	bool has_symbols = false;

	if (fd < 0) {
		error_errno(error, "cannot read %s", path);
		return NULL;
	}

	g_autoptr(binary) binary = binary_open(fd, path, root_fd, error);

	if (!binary) {
		g_prefix_error(error, "%s: ", path);
		return NULL;
	}
	/* Stripping leaves only global ones. */
	binary_each_function(binary, note_local_function, &has_symbols);
	if (!binary_arch(binary)->decoder)
		error_failed(error, "%s is for %s, whose instructions we do not decode", path,
			     binary_arch(binary)->name);
	else if (!has_symbols && !binary_find_section(binary, ".symtab", &(struct segment){}))
		error_failed(error,
			     "%s is stripped of its symbols and line tables; give --binary "
			     "the same build from before it was stripped, made with -g",
			     path);
	else
		return g_steal_pointer(&binary);
	return NULL;
}

struct binary *program_open_named(const char *path, GError **error)
{
	g_autofree char *absolute = g_canonicalize_filename(path, NULL);
	struct binary *binary = open_under(-1, absolute, error);

	if (!binary)
		g_prefix_error(error, "--binary: ");
	return binary;
}

static bool open_main_program(struct program *program, const GArray *candidates, const char *symfs,
			      GError **error)
{
	const struct module *module = main_program(candidates);
	g_autofree char *list = list_candidates(candidates);
	autoclose int root_fd = symfs ? safe_open_directory(-1, symfs) : -1;

	if (!module)
		return error_failed(error, "the samples are in %s; choose one with --binary FILE",
				    list);
	program->path = g_strdup(module->path);

	autoclose int fd = safe_open(root_fd, module->path);

	if (fd < 0)
		return error_failed(error,
				    "the sampled program, %s, is not here; give a copy of that "
				    "build with --binary FILE",
				    module->path);
	program->binary = open_under(root_fd, module->path, error);
	return program->binary;
}

/* The module that the file claims to be, when no build ID shows it. NULL if there is none. */
static const struct module *namesake(const struct program *program, const GArray *candidates)
{
	g_autofree char *name = g_path_get_basename(program->path);

	for (guint i = 0; i < candidates->len; i++)
		if (strcmp(module_short_name(candidate_at(candidates, i)->module), name) == 0)
			return candidate_at(candidates, i)->module;
	return main_program(candidates);
}

static bool find_modules(struct program *program, const GArray *candidates, GError **error)
{
	for (guint i = 0; i < candidates->len; i++) {
		const struct module *module = candidate_at(candidates, i)->module;

		if (module->build_id && binary_has_build_id(program->binary, module->build_id))
			g_hash_table_add(program->modules, (void *)module);
	}
	if (g_hash_table_size(program->modules))
		return true;

	const struct module *claimed = namesake(program, candidates);
	g_autofree char *list = list_candidates(candidates);

	if (!claimed)
		return error_failed(error,
				    "no sample has the build ID of %s; they are in %s. Give "
				    "--binary the build that ran",
				    program->path, list);
	if (claimed->build_id)
		return error_failed(error,
				    "%s is another build: its build ID is %s, and that of the "
				    "profile's %s is %s; give --binary the build that ran, or "
				    "profile this one",
				    program->path, binary_build_id(program->binary) ?: "missing",
				    module_short_name(claimed), claimed->build_id);
	notice_once("the profile has no build ID for %s, so %s is taken for it if its instructions "
		    "fit the samples",
		    claimed->path, program->path);
	for (guint i = 0; i < candidates->len; i++) {
		const struct module *module = candidate_at(candidates, i)->module;

		if (!module->build_id && strcmp(module->path, claimed->path) == 0)
			g_hash_table_add(program->modules, (void *)module);
	}
	return true;
}

/* A folder of the agent's may span a release. */
static void tell_of_other_builds(const struct program *program, const GArray *candidates)
{
	g_autofree char *name = g_path_get_basename(program->path);

	for (guint i = 0; i < candidates->len; i++) {
		const struct module *module = candidate_at(candidates, i)->module;

		if (!g_hash_table_contains(program->modules, module) &&
		    strcmp(module_short_name(module), name) == 0)
			notice_once("the samples of another build of %s (%s) are left out", name,
				    module->build_id ?: "with no build ID");
	}
}

struct program *program_choose(const struct profile *profile, const struct view *view,
			       GError **error)
{
	g_autoptr(GArray) candidates = sampled_files(profile);
	g_autoptr(program) program = g_new0(struct program, 1);

	program->modules = g_hash_table_new(NULL, NULL);
	if (!candidates->len) {
		error_failed(error, "no sample has an address in a program or library; sample one "
				    "while it computes, and keep the run as .pb.gz or perf.data");
		return NULL;
	}
	if (view->binary) {
		program->path = g_strdup(view->binary);
		program->binary = program_open_named(view->binary, error);
	} else {
		open_main_program(program, candidates, view->symfs, error);
	}
	if (!program->binary || !find_modules(program, candidates, error))
		return NULL;
	tell_of_other_builds(program, candidates);
	return g_steal_pointer(&program);
}

void program_destroy(struct program *program)
{
	if (!program)
		return;
	binary_close(program->binary);
	g_hash_table_unref(program->modules);
	g_free(program->path);
	g_free(program);
}

uint64_t program_address(const struct program *program, const struct location *location)
{
	uint64_t address;

	return location && g_hash_table_contains(program->modules, location->module) &&
			       binary_address_of(program->binary, location->offset, &address)
		       ? address
		       : 0;
}
