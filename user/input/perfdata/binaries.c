#include "input/perfdata/binaries.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/notice.h"
#include "base/quantity.h"
#include "base/word_hash.h"
#include "elf/safe_open.h"
#include "symbol/perf_map.h"
#include "unwind/marks.h"
#include "unwind/table.h"

#define MAX_TABLE_BYTES (64 * MIB)
#define FILE_BYTES 320

struct binaries {
	const struct recording *recording;
	const struct input_options *options;
	const struct file_finder *finder; /* or NULL */
	struct profile *profile;
	int root_fd;
	GPtrArray *files;
	guint files_in_use; /* those that have a module */
	GHashTable *files_by_key;
	GHashTable *perf_maps; /* by PID */
	char *kernel_symbol;
	uint64_t kernel_address;
};

static void destroy_file(void *item)
{
	struct recorded_file *file = item;

	unwind_table_destroy(file->table);
	g_clear_pointer(&file->trampolines, g_hash_table_unref);
	binary_close(file->binary);
	g_free(file->path);
	g_free(file->build_id);
	g_free(file);
}

struct binaries *binaries_create(const struct recording *recording, struct profile *profile,
				 const struct input_options *options, GError **error)
{
	int root_fd = open(options->symfs ? options->symfs : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (root_fd < 0) {
		error_errno(error, "--symfs %s is no folder", options->symfs);
		return NULL;
	}

	struct binaries binaries = {
		.recording = recording,
		.options = options,
		.profile = profile,
		.root_fd = root_fd,
		.files = g_ptr_array_new_with_free_func(destroy_file),
		.files_by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.perf_maps = g_hash_table_new_full(word_hash, NULL, NULL,
						   (GDestroyNotify)perf_map_destroy),
	};

	return g_memdup2(&binaries, sizeof(binaries));
}

void binaries_destroy(struct binaries *binaries)
{
	g_hash_table_unref(binaries->perf_maps);
	g_hash_table_unref(binaries->files_by_key);
	g_ptr_array_unref(binaries->files);
	close_fd(&binaries->root_fd);
	g_free(binaries->kernel_symbol);
	g_free(binaries);
}

const char *binaries_vdso_name(const struct binaries *binaries, uint64_t address)
{
	const struct arch *arch = binaries->recording->arch;

	return arch && arch->compat && !(address >> 32) ? "[vdso32]" : "[vdso]";
}

struct recorded_file *binaries_file(struct binaries *binaries, const char *path,
				    const char *build_id, uint64_t inode)
{
	g_autofree char *key = g_strdup_printf("%lu %s %s", inode, build_id ? build_id : "", path);
	struct recorded_file *file = g_hash_table_lookup(binaries->files_by_key, key);

	if (file)
		return file;
	file = g_new(struct recorded_file, 1);
	*file = (struct recorded_file){ binaries->files->len + 1, g_strdup(path),
					g_strdup(build_id), inode };
	g_ptr_array_add(binaries->files, file);
	g_hash_table_insert(binaries->files_by_key, g_steal_pointer(&key), file);
	return file;
}

struct recorded_file *binaries_file_of_id(const struct binaries *binaries, uint32_t id)
{
	return id && id <= binaries->files->len ? binaries->files->pdata[id - 1] : NULL;
}

static bool was_recorded_here(const struct recording *recording)
{
	struct utsname here;

	uname(&here);
	return g_strcmp0(recording->host, here.nodename) == 0 &&
	       g_strcmp0(recording->release, here.release) == 0;
}

/* Of the processes that it is the vDSO for; 0 if it is none. */
static uint8_t vdso_word_bytes(const struct recorded_file *file)
{
	if (strcmp(file->path, "[vdso32]") == 0)
		return 4;
	return strcmp(file->path, "[vdso]") == 0 ? 8 : 0;
}

/* With no build ID, a file counts if the user pointed us at it, or it is the very inode. */
static const char *objection(const struct binaries *binaries, const struct recorded_file *file,
			     const char *build_id, struct binary *binary)
{
	struct stat status;

	if (build_id)
		return binary_has_build_id(binary, build_id) ? NULL : "build-id-differs";
	if (vdso_word_bytes(file))
		return was_recorded_here(binaries->recording) ? NULL : "no-build-id";
	if (binaries->options->symfs)
		return NULL;
	if (!file->inode)
		return was_recorded_here(binaries->recording) ? NULL : "no-build-id";
	return fstat(binary_fd(binary), &status) == 0 && status.st_ino == file->inode
		       ? NULL
		       : "no-build-id";
}

static struct binary *open_under(int root_fd, const char *path)
{
	int fd = path[0] == '/' ? safe_open(root_fd, path) : -1;

	return fd < 0 ? NULL : binary_open(fd, path, root_fd, NULL);
}

/* perf record keeps a copy of each file that was sampled. */
static struct binary *open_cached(const char *build_id, const char *name)
{
	if (!build_id || strlen(build_id) < 3)
		return NULL;

	g_autofree char *path = g_strdup_printf("%s/.debug/.build-id/%.2s/%s/%s", g_get_home_dir(),
						build_id, build_id + 2, name);

	return open_under(-1, path);
}

static void try_binary(struct binaries *binaries, struct recorded_file *file, const char *build_id,
		       struct binary *candidate)
{
	if (!candidate)
		return;
	file->failure = objection(binaries, file, build_id, candidate);
	if (file->failure)
		binary_close(candidate);
	else
		file->binary = candidate;
}

static void find_binary(struct binaries *binaries, struct recorded_file *file, const char *build_id)
{
	const struct file_finder *finder = binaries->finder;

	if (finder && !vdso_word_bytes(file)) {
		file->binary = finder->open(file, &file->failure, finder->context);
		return;
	}
	file->failure = "file-not-found";
	try_binary(binaries, file, build_id,
		   vdso_word_bytes(file) ? binary_open_vdso(vdso_word_bytes(file), NULL)
					 : open_under(binaries->root_fd, file->path));
	/* No copy of a root has the vDSO. */
	if (!file->binary && vdso_word_bytes(file))
		try_binary(binaries, file, build_id, open_cached(build_id, "vdso"));
	else if (!file->binary && !binaries->options->symfs)
		try_binary(binaries, file, build_id, open_cached(build_id, "elf"));
}

const struct module *binaries_module(struct binaries *binaries, struct recorded_file *file)
{
	if (file->module)
		return file->module;

	const char *build_id =
		file->build_id ? file->build_id
			       : g_hash_table_lookup(binaries->recording->build_ids, file->path);

	if (!file->binary)
		find_binary(binaries, file, build_id);
	if (file->binary && binaries->finder)
		build_id = binary_build_id(file->binary);
	binaries->files_in_use++;
	file->module =
		profile_module(binaries->profile, &(struct module){ .kind = MODULE_FILE,
								    .path = file->path,
								    .build_id = build_id,
								    .binary = file->binary });
	return file->module;
}

const struct module *binaries_jit_module(struct binaries *binaries, uint32_t pid)
{
	const struct file_finder *finder = binaries->finder;
	struct perf_map *map = g_hash_table_lookup(binaries->perf_maps, GUINT_TO_POINTER(pid));

	if (!map && (binaries->options->symfs || was_recorded_here(binaries->recording))) {
		map = finder ? finder->find_perf_map(pid, finder->context)
			     : perf_map_create(binaries->root_fd, pid, getuid());
		g_hash_table_insert(binaries->perf_maps, GUINT_TO_POINTER(pid), map);
	}
	return profile_module(binaries->profile,
			      &(struct module){ .kind = MODULE_JIT, .pid = pid, .perf_map = map });
}

struct saved_file binaries_unwind_table(struct binaries *binaries, struct recorded_file *file)
{
	if (!binaries_module(binaries, file)->binary)
		return (struct saved_file){ .state = FILE_UNREADABLE };
	if (!file->table_tried)
		file->table = unwind_table_build(file->binary, MAX_TABLE_BYTES);
	file->table_tried = true;

	const struct unwind_table *table = file->table;

	if (!table)
		return (struct saved_file){ .state = FILE_NO_MEMORY };
	return (struct saved_file){ FILE_HAS_TABLE, table->words, table->word_count,
				    table->first_page, table->page_count };
}

bool binaries_has_trampoline(struct binaries *binaries, struct recorded_file *file, uint64_t offset)
{
	binaries_module(binaries, file);
	if (file->binary && !file->trampolines)
		file->trampolines = marks_planted_offsets(file->binary);
	return file->binary && g_hash_table_contains(file->trampolines, GSIZE_TO_POINTER(offset));
}

void binaries_place_kernel(struct binaries *binaries, const char *symbol, uint64_t address)
{
	g_free(binaries->kernel_symbol);
	binaries->kernel_symbol = g_strdup(symbol);
	binaries->kernel_address = address;
}

/* The symbol that perf notes is among the first. */
static bool kernel_lies_as_recorded(const struct binaries *binaries)
{
	g_autofree char *start = g_strdup_printf("%016lx ", binaries->kernel_address);
	g_autofree char *end = g_strdup_printf(" %s\n", binaries->kernel_symbol);
	g_autoptr(FILE) list = fopen("/proc/kallsyms", "re");
	char line[1024];

	while (list && fgets(line, sizeof(line), list))
		if (g_str_has_suffix(line, end))
			return g_str_has_prefix(line, start);
	return false;
}

const char *binaries_kallsyms(const struct binaries *binaries)
{
	if (binaries->options->kallsyms)
		return binaries->options->kallsyms;
	if (binaries->kernel_address && was_recorded_here(binaries->recording) &&
	    kernel_lies_as_recorded(binaries))
		return "/proc/kallsyms";
	return NULL;
}

void binaries_account(const struct binaries *binaries)
{
	struct profile *profile = binaries->profile;
	g_autoptr(GHashTable) failed = g_hash_table_new(NULL, NULL);
	const struct recorded_file *example = NULL;

	for (guint i = 0; i < binaries->files->len; i++) {
		const struct recorded_file *file = binaries->files->pdata[i];

		if (file->module && file->failure)
			g_hash_table_insert(failed, (void *)file->module, (void *)file);
	}
	for (guint i = 0; i < profile->locations->len; i++) {
		const struct location *location = profile->locations->pdata[i];
		const struct recorded_file *file = g_hash_table_lookup(failed, location->module);

		if (file)
			tally_add(profile->accounting.unnamed, file->failure, 1);
		if (file && !example)
			example = file;
	}
	if (example && !binaries->options->has_debug_files && !binaries->finder)
		notice("some frames have no names, as in %s (%s); copy the recorded files, at "
		       "their "
		       "paths, under a folder and give --symfs FOLDER",
		       example->path, example->failure);
}

void binaries_use_finder(struct binaries *binaries, const struct file_finder *finder)
{
	binaries->finder = finder;
}

void binaries_renew(struct binaries *binaries, struct profile *profile)
{
	binaries->profile = profile;
	binaries->files_in_use = 0;
	g_hash_table_remove_all(binaries->perf_maps);
	for (guint i = 0; i < binaries->files->len; i++) {
		struct recorded_file *file = binaries->files->pdata[i];

		if (file->binary && (!file->module || binary_has_changed(file->binary)))
			g_clear_pointer(&file->binary, binary_close);
		file->module = NULL;
	}
}

size_t binaries_unused_bytes(const struct binaries *binaries)
{
	return (size_t)FILE_BYTES * (binaries->files->len - binaries->files_in_use);
}

static gboolean is_unused(void *key, void *file, void *unused)
{
	return !((struct recorded_file *)file)->module;
}

void binaries_forget_unused(struct binaries *binaries)
{
	g_hash_table_foreach_remove(binaries->files_by_key, is_unused, NULL);
	for (guint i = binaries->files->len; i-- > 0;)
		if (is_unused(NULL, binaries->files->pdata[i], NULL))
			g_ptr_array_remove_index_fast(binaries->files, i);
	for (guint i = 0; i < binaries->files->len; i++)
		((struct recorded_file *)binaries->files->pdata[i])->id = i + 1;
}
