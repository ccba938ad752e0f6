/*
 * A mangled name can refer to its own parts, so a short one can stand for more text, or more
 * searching, than any machine can finish. libiberty's callback forms keep their state on the
 * stack, which lets us leave them when the output or the time passes a limit.
 */
#include "symbol/demangle.h"

#include <glib.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <time.h>
#include <unistd.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "base/quantity.h"

#define MAX_OUTPUT_BYTES (8 * KIB)
/* libiberty refuses more. The rest is usually parameters, which it does not read here. */
#define MAX_CXX_INPUT_BYTES (DEMANGLE_RECURSION_LIMIT / 2)
/* No shorter name can nest deeply enough to take long. */
#define HARMLESS_BYTES 80
#define MAX_CPU_NS (50 * NS_PER_MS)

static __thread sigjmp_buf escape;
static __thread volatile sig_atomic_t is_running;

static void append(const char *text, size_t size, void *context)
{
	GString *output = context;

	if (output->len + size > MAX_OUTPUT_BYTES)
		siglongjmp(escape, 1);
	memcpy(output->str + output->len, text, size);
	output->len += size;
}

static void on_timeout(int signal)
{
	if (is_running)
		siglongjmp(escape, 1);
}

static bool start_timer(timer_t *timer)
{
	struct sigaction action = { .sa_handler = on_timeout, .sa_flags = SA_NODEFER | SA_RESTART };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = SIGVTALRM,
				  ._sigev_un._tid = gettid() };
	struct itimerspec limit = { .it_value.tv_nsec = MAX_CPU_NS };
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGVTALRM);
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
	sigaction(SIGVTALRM, &action, NULL);
	if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, timer))
		return false;
	timer_settime(*timer, 0, &limit, NULL);
	return true;
}

static bool run(int (*demangler)(const char *, int, demangle_callbackref, void *), const char *name,
		GString *output)
{
	output->len = 0;
	if (sigsetjmp(escape, false)) {
		is_running = false;
		return false;
	}
	is_running = true;

	bool ok = demangler(name, DMGL_NO_OPTS, append, output);

	is_running = false;
	return ok;
}

static bool run_cxx(const char *name, GString *output)
{
	g_autofree char *start = g_strndup(name, strnlen(name, MAX_CXX_INPUT_BYTES));
	timer_t timer;

	if (strlen(start) <= HARMLESS_BYTES)
		return run(cplus_demangle_v3_callback, start, output);
	if (!start_timer(&timer))
		return false;

	bool ok = run(cplus_demangle_v3_callback, start, output);

	timer_delete(timer);
	return ok;
}

char *demangle(const char *name)
{
	char text[MAX_OUTPUT_BYTES];
	GString output = { .str = text };

	if (!g_str_has_prefix(name, "_Z") && !g_str_has_prefix(name, "_R"))
		return NULL;
	/* Rust's older form is also valid C++, so Rust goes first. */
	if (run(rust_demangle_callback, name, &output) || run_cxx(name, &output))
		return output.len ? g_strndup(text, output.len) : NULL;
	return NULL;
}

char *demangle_or_copy(const char *name)
{
	/* ThinLTO adds a hash to each static function that it exports. */
	const char *hash = strstr(name, ".llvm.");
	g_autofree char *plain =
		hash && hash > name ? g_strndup(name, hash - name) : g_strdup(name);

	return demangle(plain) ?: g_steal_pointer(&plain);
}
