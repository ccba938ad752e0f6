#include "elf/source_file.h"

#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include "elf/internal.h"
#include "elf/safe_open.h"
#include "sys/machine.h"

#define MAX_SOURCE_BYTES (16L << 20)
#define NO_GROUP 65534

static bool is_named_like_source(const char *path)
{
	static const char *const endings[] = { "c",   "h",   "cc",  "cpp", "cxx", "c++",  "hh",
					       "hpp", "hxx", "tcc", "inc", "inl", "ipp",  "s",
					       "asm", "rs",  "go",  "zig", "d",	  "f",	  "f90",
					       "adb", "m",   "ml",  "hs",  "nim", "swift" };
	const char *ending = strrchr(path, '.');

	for (size_t i = 0; ending && i < G_N_ELEMENTS(endings); i++)
		if (g_ascii_strcasecmp(ending + 1, endings[i]) == 0)
			return true;
	return false;
}

/*
 * Only root can change these ids. They are this thread's, and take root's overrides with them.
 * Anyone else stays who they are, and may hold a capability that lets them into any folder.
 */
static int open_as(uid_t owner, int root_fd, const char *path, bool *became_owner)
{
	gid_t our_group = setfsgid(NO_GROUP);
	uid_t our_user = setfsuid(owner);
	int fd = safe_open(root_fd, path);

	*became_owner = (uid_t)setfsuid(our_user) == owner && our_user == 0;
	setfsgid(our_group);
	return fd;
}

static bool overrides_permissions(void)
{
	return machine_grants(machine_host(), CAP_DAC_READ_SEARCH) ||
	       machine_grants(machine_host(), CAP_DAC_OVERRIDE);
}

static char *read_text(int fd)
{
	struct stat status;

	if (fstat(fd, &status) || status.st_size > MAX_SOURCE_BYTES)
		return NULL;

	g_autofree char *text = g_malloc0(status.st_size + 1);

	return pread(fd, text, status.st_size, 0) == status.st_size ? g_steal_pointer(&text) : NULL;
}

static char *read_under(struct binary *binary, int root_fd, const char *path, bool *is_newer)
{
	struct stat program, source;
	bool became_owner;

	if (fstat(binary_fd(binary), &program))
		return NULL;

	autoclose int fd = open_as(program.st_uid, root_fd, path, &became_owner);

	/* Our own groups may have let us in, so the mode is checked as well. */
	if (fd < 0 || fstat(fd, &source) ||
	    (source.st_uid != program.st_uid && !(source.st_mode & S_IROTH)))
		return NULL;
	if (source.st_uid != program.st_uid && !became_owner && overrides_permissions())
		return NULL;
	*is_newer = source.st_mtime > program.st_mtime;
	return read_text(fd);
}

char *binary_read_source(struct binary *binary, const char *path, bool *is_newer)
{
	autoclose int downloaded = -1;

	if (path[0] != '/' || !is_named_like_source(path))
		return NULL;
	/* A server's copy is of this very build. After one failure, no more time goes to it. */
	if (binary->has_downloaded)
		binary->has_downloaded =
			debuginfod_download(binary_build_id(binary), path, &downloaded, NULL);
	if (downloaded >= 0)
		return read_text(downloaded);

	char *text = read_under(binary, binary_root_fd(binary), path, is_newer);

	return text || !binary->is_users_choice ? text : read_under(binary, -1, path, is_newer);
}
