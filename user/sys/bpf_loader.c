#include "sys/bpf_loader.h"

#include <linux/capability.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/notice.h"
#include "sys/kernel_features.h"
#include "sys/kernel_types.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define LOG_TAIL_BYTES 1500

/* The end of what libbpf said, which is shown only if a load fails for no cause that we know. */
static GString *log_tail;

/* Where the object that is being opened will find the kernel's types: it takes only a path. */
static int types_fd = -1;

static int keep_log(enum libbpf_print_level level, const char *format, va_list args)
{
	if (level != LIBBPF_WARN)
		return 0;
	g_string_append_vprintf(log_tail, format, args);
	if (log_tail->len > LOG_TAIL_BYTES)
		g_string_erase(log_tail, 0, log_tail->len - LOG_TAIL_BYTES);
	return 0;
}

bool bpf_loader_check(GError **error)
{
	const struct machine *machine = machine_host();

	if (!log_tail)
		log_tail = g_string_new(NULL);
	libbpf_set_print(keep_log);
	if (!machine_grants(machine, CAP_SYS_ADMIN) &&
	    !(machine_grants(machine, CAP_BPF) && machine_grants(machine, CAP_PERFMON)))
		return error_failed(error,
				    "no permission to load BPF programs; run as root%s, or with "
				    "CAP_BPF and CAP_PERFMON",
				    machine_in_user_namespace(machine)
					    ? " outside this user namespace"
					    : " (sudo)");

	g_autoptr(FILE) btf = fopen(BTF_PATH, "re");

	if (!btf || fgetc(btf) == EOF)
		return error_failed(error,
				    "this kernel has no BTF at " BTF_PATH "; use one built with "
				    "CONFIG_DEBUG_INFO_BTF, and in a container mount /sys");
	return true;
}

const struct bpf_object_open_opts *bpf_loader_open_options(void)
{
	static char path[32];
	static const struct bpf_object_open_opts options = { .sz = sizeof(options),
							     .btf_custom_path = path };

	close_fd(&types_fd);
	types_fd = memfd_create("kernel-types", MFD_CLOEXEC);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", types_fd);
	return &options;
}

/* Returns 0 or an errno. */
static int load(struct bpf_object_skeleton *skeleton)
{
	autoclose int fd = g_steal_fd(&types_fd);
	struct btf *types = kernel_types_named_in(bpf_object__btf(*skeleton->obj));
	uint32_t size = 0;
	const void *bytes = types ? btf__raw_data(types, &size) : NULL;
	int cause = bytes && write(fd, bytes, size) == size ? 0 : errno ?: EIO;

	btf__free(types);
	return cause ?: -bpf_object__load_skeleton(skeleton);
}

bool bpf_loader_load(struct bpf_object_skeleton *skeleton, GError **error)
{
	int cause = types_fd < 0 ? EMFILE : load(skeleton);

	if (!cause || !error)
		return !cause;

	g_autofree char *lockdown = machine_read(machine_host(), "sys/kernel/security/lockdown");

	if (lockdown && strstr(lockdown, "[confidentiality]"))
		return error_failed(error,
				    "the kernel's lockdown keeps BPF from reading its memory; "
				    "boot with lockdown=integrity");
	if (cause == EPERM)
		return error_failed(error,
				    "no permission to load BPF programs, despite our "
				    "capabilities; allow bpf() in the seccomp or LSM policy");
	if (cause == EMFILE)
		return error_failed(error, "too few descriptors to load BPF; raise 'ulimit -n'");
	if (cause == ENOMEM)
		return error_failed(error, "no memory for the BPF tables; lower --memory");

	const char *missing;

	if (kernel_features_probe(machine_host(), &missing) && missing)
		return error_failed(error, "this kernel lacks %s; use Linux 6.1 or later", missing);

	g_auto(GStrv) lines = g_strsplit(g_strstrip(log_tail->str), "\n", -1);

	for (char **line = lines; *line; line++)
		notice("%s", *line);
	return error_failed(error,
			    "the kernel refused our BPF programs: %s; it has the features "
			    "that we look for, so please report the lines above",
			    g_strerror(cause));
}

void *bpf_loader_map_array(int map_fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, map_fd, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static void destroy_link(void *link)
{
	bpf_link__destroy(link);
}

GPtrArray *bpf_loader_new_links(void)
{
	return g_ptr_array_new_with_free_func(destroy_link);
}
