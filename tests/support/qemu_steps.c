#include "support/qemu_steps.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define REPLY_BYTES 1024

static void end_with_parent(void *unused)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
}

struct qemu_steps qemu_steps_start(const char *program)
{
	g_autofree char *folder = g_dir_make_tmp("steps-XXXXXX", NULL);
	struct sockaddr_un place = { AF_UNIX };
	const char *command[] = {
		"qemu-aarch64", "-cpu", "max", "-g", place.sun_path, program, NULL
	};
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct qemu_steps steps = {};

	g_snprintf(place.sun_path, sizeof(place.sun_path), "%s/stub", folder);
	g_assert(g_spawn_async(NULL, (char **)command, (char *[]){ NULL },
			       G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, end_with_parent,
			       NULL, &steps.pid, NULL));
	while (connect(fd, (struct sockaddr *)&place, sizeof(place)) != 0) {
		g_assert(waitpid(steps.pid, NULL, WNOHANG) == 0);
		g_usleep(1000);
	}
	unlink(place.sun_path);
	rmdir(folder);
	steps.connection = fdopen(fd, "r");
	return steps;
}

/* Each request also acknowledges the reply before it. */
static void ask(struct qemu_steps *steps, const char *request, char reply[REPLY_BYTES])
{
	uint8_t sum = 0;

	for (const char *at = request; *at; at++)
		sum += *at;
	dprintf(fileno(steps->connection), "+$%s#%02x", request, sum);
	g_assert(fscanf(steps->connection, "%*[+]$%1023[^#]#%*2c", reply) == 1);
}

static void parse_bytes(const char *hex, void *place, size_t count)
{
	g_assert(strlen(hex) >= 2 * count);
	for (size_t i = 0; i < count; i++)
		((uint8_t *)place)[i] = g_ascii_xdigit_value(hex[2 * i]) * 16 +
					g_ascii_xdigit_value(hex[2 * i + 1]);
}

void qemu_steps_run_to(struct qemu_steps *steps, uint64_t address)
{
	g_autofree char *breakpoint = g_strdup_printf("Z0,%lx,4", address);
	char reply[REPLY_BYTES];

	ask(steps, breakpoint, reply);
	ask(steps, "c", reply);
	g_assert(g_str_has_prefix(reply, "T05"));
	breakpoint[0] = 'z';
	ask(steps, breakpoint, reply);
}

bool qemu_steps_next(struct qemu_steps *steps)
{
	char reply[REPLY_BYTES];

	ask(steps, "s", reply);
	if (g_str_has_prefix(reply, "T05"))
		return true;
	g_assert_cmpstr(reply, ==, "W00");
	fclose(steps->connection);
	waitpid(steps->pid, NULL, 0);
	return false;
}

struct arm64_state qemu_steps_state(struct qemu_steps *steps)
{
	struct arm64_state state = {};
	char reply[REPLY_BYTES];

	ask(steps, "g", reply);
	parse_bytes(reply, &state, offsetof(struct arm64_state, flags) + sizeof(state.flags));
	return state;
}

bool qemu_steps_read(struct qemu_steps *steps, uint64_t address, size_t bytes, uint64_t *value)
{
	g_autofree char *request = g_strdup_printf("m%lx,%zx", address, bytes);
	char reply[REPLY_BYTES];

	*value = 0;
	ask(steps, request, reply);
	if (reply[0] == 'E')
		return false;
	parse_bytes(reply, value, bytes);
	return true;
}
