#include "support/emulated.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define GDB_SIGUSR1 "1e"

/* It uses GLib's assertions, since the fuzzers link this folder too. */
static const char *ask(struct emulated *program, const char *request)
{
	char *reply = program->reply, *end = NULL;
	uint8_t sum = 0;
	size_t size = 0;

	for (const char *at = request; *at; at++)
		sum += *at;

	g_autofree char *packet = g_strdup_printf("+$%s#%02x", request, sum);

	g_assert_cmpint(send(program->socket, packet, strlen(packet), MSG_NOSIGNAL), >, 0);
	while (!end || strlen(end) < 3) {
		ssize_t got =
			read(program->socket, reply + size, sizeof(program->reply) - 1 - size);

		g_assert_cmpint(got, >, 0);
		size += got;
		reply[size] = 0;
		end = strchr(reply, '#');
	}
	*end = 0;
	return strchr(reply, '$') + 1;
}

void emulated_start(struct emulated *program, const char *command)
{
	struct sockaddr_un address = { AF_UNIX };
	g_autofree char *setting = NULL, *memory = NULL;
	g_auto(GStrv) argv = NULL;

	program->folder = g_dir_make_tmp(NULL, NULL);
	g_snprintf(address.sun_path, sizeof(address.sun_path), "%s/stub", program->folder);
	setting = g_strconcat("QEMU_GDB=", address.sun_path, NULL);
	g_assert_true(g_shell_parse_argv(command, NULL, &argv, NULL));
	g_assert_true(g_spawn_async(NULL, argv, (char *[]){ setting, NULL },
				    G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
				    &program->pid, NULL));
	program->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	while (connect(program->socket, (struct sockaddr *)&address, sizeof(address)) != 0) {
		g_assert_cmpint(waitpid(program->pid, NULL, WNOHANG), ==, 0);
		g_usleep(1000);
	}
	unlink(address.sun_path);
	/* Until it is asked for this, QEMU 7.2 aborts on reading POWER's registers. */
	ask(program, "qXfer:features:read:target.xml:0,10");
	memory = g_strdup_printf("/proc/%d/mem", program->pid);
	program->memory = open(memory, O_RDONLY | O_CLOEXEC);
	g_assert_cmpint(program->memory, >=, 0);
}

void emulated_finish(struct emulated *program)
{
	close(program->socket);
	close(program->memory);
	kill(program->pid, SIGKILL);
	waitpid(program->pid, NULL, 0);
	rmdir(program->folder);
	g_free(program->folder);
}

void emulated_registers(struct emulated *program, uint64_t *registers, size_t count)
{
	const char *digits = ask(program, "g");
	uint8_t *bytes = (uint8_t *)registers;

	g_assert_cmpuint(strlen(digits), >=, 2 * count * sizeof(*registers));
	for (size_t i = 0; i < count * sizeof(*registers); i++)
		bytes[i] = 16 * g_ascii_xdigit_value(digits[2 * i]) +
			   g_ascii_xdigit_value(digits[2 * i + 1]);
}

uint64_t emulated_word(const struct emulated *program, uint64_t address)
{
	uint64_t word;

	g_assert_cmpint(pread(program->memory, &word, sizeof(word), address), ==, sizeof(word));
	return word;
}

/* The verb is Z to set them, and z to clear them. */
static void breakpoints(struct emulated *program, char verb, const uint64_t *addresses,
			size_t count)
{
	char request[40];

	for (size_t i = 0; i < count; i++) {
		g_snprintf(request, sizeof(request), "%c0,%lx,4", verb, addresses[i]);
		g_assert_cmpstr(ask(program, request), ==, "OK");
	}
}

void emulated_run_to(struct emulated *program, const uint64_t *addresses, size_t count)
{
	breakpoints(program, 'Z', addresses, count);
	g_assert_true(g_str_has_prefix(ask(program, "c"), "T05"));
	breakpoints(program, 'z', addresses, count);
}

void emulated_skip_loader(struct emulated *program, uint64_t sp, uint64_t pc)
{
	uint64_t at = sp + 8 * (emulated_word(program, sp) + 2), entry;

	while (emulated_word(program, at)) /* the environment */
		at += 8;
	for (at += 8; emulated_word(program, at) != AT_ENTRY;)
		at += 16;
	entry = emulated_word(program, at + 8);
	if (entry != pc)
		emulated_run_to(program, &entry, 1);
}

enum emulated_stop emulated_step(struct emulated *program, enum emulated_stop last)
{
	const char *reply = ask(program, last == EMULATED_SIGNALLED ? "vCont;S" GDB_SIGUSR1 : "s");

	if (reply[0] != 'T') {
		g_assert_cmpstr(reply, ==, "W00");
		return EMULATED_EXITED;
	}
	return g_str_has_prefix(reply + 1, GDB_SIGUSR1) ? EMULATED_SIGNALLED : EMULATED_STEPPED;
}
