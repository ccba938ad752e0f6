#include "elf/search/debug_search.h"

#include <fcntl.h>

#include "base/notice.h"
#include "elf/debug_info.h"
#include "elf/internal.h"
#include "elf/safe_open.h"

/* How many of the files that lie directly in the --symfs folder are looked at. */
#define MAX_LISTED_FILES 20000

/* A file that is known by its build ID, whatever its name. */
struct listed_file {
	char *path;
	char *build_id;
	bool was_named; /* by --debug-file */
	bool was_asked_for;
};

struct debug_search {
	char *symfs;
	int symfs_fd;
	bool has_listed_symfs;
	GArray *files;	    /* struct listed_file */
	GHashTable *builds; /* the build IDs that were asked for, by the file's last name */
	bool servers_failed;
	bool gave_notice;
};

/* The best of the files that have one build ID. */
struct choice {
	const char *build_id;
	struct binary *code;
	struct binary *debug; /* if it has more than `code` */
	char *objection;      /* to the first that was passed over */
};

static void clear_listed_file(void *item)
{
	g_free(((struct listed_file *)item)->path);
	g_free(((struct listed_file *)item)->build_id);
}

static bool list_file(struct debug_search *search, int fd, const char *path, bool was_named,
		      GError **error)
{
	g_autoptr(image) image = image_open(fd, error);

	if (!image)
		return false;
	if (!image->build_id)
		return error_failed(error, "it has no build ID; link with -Wl,--build-id");

	struct listed_file file = { g_canonicalize_filename(path, NULL), g_strdup(image->build_id),
				    was_named };

	g_array_append_val(search->files, file);
	return true;
}

static bool add_named_file(struct debug_search *search, const char *path, GError **error)
{
	g_autoptr(GError) cause = NULL;
	int fd = safe_open(-1, path);

	if (fd < 0 && errno == ENODEV)
		return error_usage(error, "--debug-file: %s is no file; a folder goes with --symfs",
				   path);
	if (fd < 0)
		return error_errno(error, "--debug-file: cannot read %s", path);
	if (!list_file(search, fd, path, true, &cause)) {
		notice("--debug-file %s is not used: %s", path, cause->message);
		search->gave_notice = true;
	}
	return true;
}

struct debug_search *debug_search_create(const char *symfs, const char *const *files,
					 GError **error)
{
	struct debug_search *search = g_new0(struct debug_search, 1);

	search->symfs = g_strdup(symfs);
	search->files = g_array_new(false, false, sizeof(struct listed_file));
	g_array_set_clear_func(search->files, clear_listed_file);
	search->builds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	search->symfs_fd = symfs ? open(symfs, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;

	bool ok = !symfs || search->symfs_fd >= 0 ||
		  error_errno(error, "--symfs %s is no folder", symfs);

	for (; ok && *files; files++)
		ok = add_named_file(search, *files, error);
	if (!ok)
		g_clear_pointer(&search, debug_search_destroy);
	return search;
}

void debug_search_destroy(struct debug_search *search)
{
	close_fd(&search->symfs_fd);
	g_array_unref(search->files);
	g_hash_table_unref(search->builds);
	g_free(search->symfs);
	g_free(search);
}

static void list_symfs(struct debug_search *search)
{
	g_autoptr(GDir) folder = g_dir_open(search->symfs, 0, NULL);
	const char *name;

	search->has_listed_symfs = true;
	for (int i = 0; folder && i < MAX_LISTED_FILES && (name = g_dir_read_name(folder)); i++) {
		g_autofree char *path = g_build_filename(search->symfs, name, NULL);

		list_file(search, safe_open(-1, path), path, false, NULL);
	}
}

static bool has_code(const struct image *image)
{
	for (size_t i = 0; i < image->section_count; i++) {
		const Elf64_Shdr *section = image_section_at(image, i);

		if (section && section->sh_flags & SHF_EXECINSTR && section->sh_type == SHT_NOBITS)
			return false;
	}
	return true;
}

/* The more it says about code, the higher. */
static int worth_of(const struct binary *binary)
{
	if (!binary)
		return 0;
	return 2 * image_has_dwarf(binary->image) +
	       (image_section_of_type(binary->image, SHT_SYMTAB) != NULL);
}

static bool byte_is_zero(const struct image *image, uint64_t offset)
{
	char byte;

	return image_read(image, offset, &byte, 1) && !byte;
}

/* Why the file cannot be trusted, or NULL. */
static const char *damage_of(const struct image *image)
{
	const Elf64_Ehdr *header = &image->header;

	if (header->e_shoff + (uint64_t)header->e_shnum * header->e_shentsize > image->size)
		return "it is cut short";
	if (header->e_shnum && image->section_count != header->e_shnum)
		return "its table of sections is unreadable";

	const Elf64_Shdr *symbols = image_section_of_type(image, SHT_SYMTAB);
	const Elf64_Shdr *names = symbols ? image_section_at(image, symbols->sh_link) : NULL;

	/* Both tables start with an empty entry, and the last name ends. */
	if (symbols && (!names || !byte_is_zero(image, symbols->sh_offset) ||
			!byte_is_zero(image, names->sh_offset) ||
			!byte_is_zero(image, names->sh_offset + names->sh_size - 1)))
		return "its symbols are unreadable";
	return NULL;
}

static const char *binary_damage(struct binary *binary)
{
	const char *damage = damage_of(binary->image);

	if (!damage && image_has_dwarf(binary->image) && !binary_dwarf_is_readable(binary))
		return "its DWARF is unreadable";
	return damage;
}

/* Takes over the binary, which may be NULL. `shown` is its name for the user. */
static void consider(struct choice *choice, struct binary *candidate, const char *shown)
{
	g_autoptr(binary) binary = candidate;

	if (!binary)
		return;
	binary->is_users_choice = true;
	if (g_strcmp0(binary_build_id(binary), choice->build_id) != 0) {
		if (!choice->objection)
			choice->objection = g_strdup_printf(
				"%s is not used: its build ID is %s, and the profile's is %s; give "
				"the files of the build that ran",
				shown, binary_build_id(binary) ?: "missing", choice->build_id);
		return;
	}

	const char *damage = binary_damage(binary);
	struct binary **place = has_code(binary->image) ? &choice->code : &choice->debug;

	if (damage) {
		g_free(choice->objection);
		choice->objection = g_strdup_printf("%s is not used: %s; copy or build it again",
						    shown, damage);
	} else if (!*place || worth_of(binary) > worth_of(*place)) {
		binary_close(*place);
		*place = g_steal_pointer(&binary);
	}
}

static void consider_listed(struct debug_search *search, struct choice *choice)
{
	for (guint i = 0; i < search->files->len; i++) {
		struct listed_file *file = &g_array_index(search->files, struct listed_file, i);

		if (strcmp(file->build_id, choice->build_id) != 0)
			continue;

		struct binary *binary =
			binary_open(safe_open(-1, file->path), file->path, -1, NULL);

		file->was_asked_for = true;
		consider(choice, binary, file->path);
	}
}

static void consider_under_symfs(struct debug_search *search, struct choice *choice,
				 const char *path)
{
	const char *id = choice->build_id;
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *by_id = g_strdup_printf("/.build-id/%.2s/%s", id, id + 2);
	const char *const places[][3] = {
		{ "", path, "" },
		{ "", path, ".debug" },
		{ DEBUG_DIRECTORY, by_id, ".debug" },
		{ DEBUG_DIRECTORY, path, ".debug" },
		{ "", by_id, ".debug" },
		{ "", by_id, "" },
		{ "/", name, "" },
		{ "/", name, ".debug" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *place =
			g_strconcat(places[i][0], places[i][1], places[i][2], NULL);
		g_autofree char *shown = g_build_filename(search->symfs, place, NULL);
		int fd = safe_open(search->symfs_fd, place);

		if (fd >= 0)
			consider(choice, binary_open(fd, place, search->symfs_fd, NULL), shown);
	}
}

static void consider_servers(struct debug_search *search, struct choice *choice, const char *path)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *shown = g_strdup_printf("debuginfod's file for %s", path);
	int fd = -1;

	if (!debuginfod_download(choice->build_id, NULL, &fd, &error)) {
		notice("%s; names come from local files only", error->message);
		search->servers_failed = search->gave_notice = true;
	}

	struct binary *binary = fd < 0 ? NULL : binary_open(fd, NULL, -1, NULL);

	if (binary) {
		binary->has_downloaded = true;
		binary_fetch_debug_file(binary, NULL); /* the part that dwz split off */
	}
	consider(choice, binary, shown);
}

/* One binary that has the best of both. */
static struct binary *combine(struct choice *choice)
{
	g_autoptr(binary) debug = choice->debug;
	struct binary *code = choice->code;

	if (!code)
		return g_steal_pointer(&debug);
	if (worth_of(debug) <= worth_of(code))
		return code;
	binary_trim(code);
	binary_trim(debug);
	image_close(code->debug_image);
	image_close(code->alt_image);
	code->alt_image = binary_alt_image(debug);
	debug->alt_image = NULL;
	code->debug_image = g_steal_pointer(&debug->image);
	code->sought_debug_image = true;
	code->has_downloaded = debug->has_downloaded;
	return code;
}

/* The ID comes from a profile, and goes into paths and URLs. */
static bool is_build_id(const char *text)
{
	size_t length = strlen(text);

	return length >= 4 && length / 2 <= BUILD_ID_MAX_BYTES && length % 2 == 0 &&
	       strspn(text, "0123456789abcdef") == length;
}

struct found_binary debug_search_find(struct debug_search *search, const char *path,
				      const char *build_id, bool ask_servers)
{
	struct choice choice = { build_id };

	if (!is_build_id(build_id))
		return (struct found_binary){};
	g_hash_table_insert(search->builds, g_path_get_basename(path), g_strdup(build_id));
	if (search->symfs && !search->has_listed_symfs)
		list_symfs(search);
	if (search->symfs)
		consider_under_symfs(search, &choice, path);
	consider_listed(search, &choice);
	if (ask_servers && !search->servers_failed &&
	    MAX(worth_of(choice.code), worth_of(choice.debug)) < 2)
		consider_servers(search, &choice, path);

	g_autofree char *objection = choice.objection;
	struct found_binary found = { .has_code = choice.code,
				      .has_symbols =
					      worth_of(choice.code) || worth_of(choice.debug) };

	found.binary = combine(&choice);
	if (found.binary && !found.has_symbols && !objection) {
		/* A stripped file may lead to its debug file by a link. */
		const struct image *linked = binary_debug_image(found.binary);

		found.has_symbols = linked && !damage_of(linked);
	}
	if (objection && !found.has_symbols) {
		notice_once("%s", objection);
		search->gave_notice = true;
		g_clear_pointer(&found.binary, binary_close);
	}
	return found;
}

bool debug_search_finish(struct debug_search *search)
{
	for (guint i = 0; i < search->files->len; i++) {
		const struct listed_file *file =
			&g_array_index(search->files, struct listed_file, i);

		if (!file->was_named || file->was_asked_for)
			continue;

		g_autofree char *name = g_path_get_basename(file->path);

		if (g_str_has_suffix(name, ".debug"))
			*strrchr(name, '.') = 0;

		const char *wanted = g_hash_table_lookup(search->builds, name);
		g_autofree char *instead =
			wanted ? g_strdup_printf("the profile's %s has %s", name, wanted) : NULL;

		notice("--debug-file %s is not used: its build ID is %s, and %s; give the files of "
		       "the build that ran",
		       file->path, file->build_id, instead ?: "no file in the profile has that");
		search->gave_notice = true;
	}
	return search->gave_notice;
}
