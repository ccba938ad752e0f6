#include "top/terminal.h"

#define NCURSES_WIDECHAR 1

#include <curses.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <termios.h>
#include <wchar.h>

#define STANDARD_FDS 3
#define ESCAPE_DELAY_MS 25

struct terminal {
	int fds[STANDARD_FDS]; /* copies of the standard ones that are terminals, else -1 */
	FILE *input;
	FILE *output;
	SCREEN *screen;
	attr_t styles[STYLE_PROMPT + 1];
};

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };
static const int fatal_signals[] = { SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,  SIGFPE,  SIGSEGV,
				     SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ, SIGSYS };

static volatile sig_atomic_t stop_wanted;

/* Made ready beforehand, since a signal handler may not call ncurses. */
static struct {
	int fd;
	struct termios modes;
	char codes[256];
} rescue = { .fd = -1 };

static void want_stop(int number)
{
	stop_wanted = true;
}

static void restore_and_die(int number)
{
	if (rescue.fd >= 0 && write(rescue.fd, rescue.codes, strlen(rescue.codes)) >= 0)
		tcsetattr(rescue.fd, TCSANOW, &rescue.modes);
	raise(number);
}

/* A signal that is ignored or handled ends nothing, and is left so. */
static void catch_signals(const int *numbers, size_t count, struct sigaction action)
{
	for (size_t i = 0; i < count; i++) {
		struct sigaction present;

		if (sigaction(numbers[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
			sigaction(numbers[i], &action, NULL);
	}
}

static void prepare_rescue(int fd)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };

	rescue.codes[0] = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(capabilities); i++) {
		const char *code = tigetstr(capabilities[i]);

		/* "$<5>" asks for a delay, which only ncurses can make. */
		if (code && !strstr(code, "$<"))
			g_strlcat(rescue.codes, code, sizeof(rescue.codes));
	}
	rescue.fd = fd;
}

static void choose_styles(attr_t *styles)
{
	styles[STYLE_TITLE] = A_REVERSE | A_BOLD;
	styles[STYLE_COLUMNS] = A_BOLD | A_UNDERLINE;
	styles[STYLE_SELECTED] = A_REVERSE;
	styles[STYLE_MESSAGE] = styles[STYLE_PROMPT] = A_BOLD;
	if (!has_colors() || *(g_getenv("NO_COLOR") ?: "") || start_color() == ERR ||
	    use_default_colors() == ERR)
		return;
	init_pair(1, COLOR_WHITE, COLOR_BLUE);
	init_pair(2, COLOR_CYAN, -1);
	styles[STYLE_TITLE] = COLOR_PAIR(1) | A_BOLD;
	styles[STYLE_QUIET] = COLOR_PAIR(2);
}

static bool copy_descriptors(struct terminal *terminal, GError **error)
{
	for (int fd = 0; fd < STANDARD_FDS; fd++)
		terminal->fds[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, STANDARD_FDS) : -1;
	if (terminal->fds[STDIN_FILENO] < 0 || terminal->fds[STDOUT_FILENO] < 0)
		return error_failed(error, "top needs a terminal; for a file or a pipe, use "
					   "'hotmap record -f table -i 1'");
	terminal->input = fdopen(terminal->fds[STDIN_FILENO], "r");
	terminal->output = fdopen(terminal->fds[STDOUT_FILENO], "w");
	if (!terminal->input || !terminal->output ||
	    tcgetattr(terminal->fds[STDOUT_FILENO], &rescue.modes) < 0)
		return error_errno(error, "cannot use the terminal");
	return true;
}

struct terminal *terminal_open(GError **error)
{
	g_autoptr(terminal) terminal = g_new0(struct terminal, 1);

	if (!copy_descriptors(terminal, error))
		return NULL;
	catch_signals(stop_signals, G_N_ELEMENTS(stop_signals),
		      (struct sigaction){ .sa_handler = want_stop, .sa_flags = SA_RESTART });
	terminal->screen = newterm(NULL, terminal->output, terminal->input);
	if (!terminal->screen || !tigetstr("cup")) {
		error_failed(error, "cannot draw on a terminal of type '%s'; try TERM=xterm",
			     g_getenv("TERM") ?: "");
		return NULL;
	}
	prepare_rescue(terminal->fds[STDOUT_FILENO]);
	catch_signals(
		fatal_signals, G_N_ELEMENTS(fatal_signals),
		(struct sigaction){ .sa_handler = restore_and_die, .sa_flags = SA_RESETHAND });
	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	choose_styles(terminal->styles);
	return g_steal_pointer(&terminal);
}

void terminal_close(struct terminal *terminal)
{
	if (!terminal)
		return;
	if (terminal->screen) {
		endwin();
		delscreen(terminal->screen);
	}
	rescue.fd = -1;
	for (int fd = 0; fd < STANDARD_FDS; fd++) {
		FILE *stream = (FILE *[]){ terminal->input, terminal->output, NULL }[fd];

		if (stream)
			fclose(stream);
		else
			close_fd(&terminal->fds[fd]);
	}
	g_free(terminal);
}

bool terminal_hide(struct terminal *terminal, bool hidden, GError **error)
{
	autoclose int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int fd = 0; fd < STANDARD_FDS; fd++)
		if (terminal->fds[fd] >= 0 && dup2(hidden ? null : terminal->fds[fd], fd) < 0)
			return error_errno(error, "cannot keep the command off the terminal");
	return true;
}

int terminal_fd(const struct terminal *terminal)
{
	return terminal->fds[STDIN_FILENO];
}

bool terminal_wants_stop(const struct terminal *terminal)
{
	struct pollfd input = { .fd = terminal_fd(terminal) };

	return stop_wanted || poll(&input, 1, 0) > 0;
}

bool terminal_read_key(struct terminal *terminal, uint32_t *key)
{
	static const uint32_t special[KEY_MAX + 1] = {
		[KEY_UP] = PRESS_UP,	       [KEY_DOWN] = PRESS_DOWN,
		[KEY_PPAGE] = PRESS_PAGE_UP,   [KEY_NPAGE] = PRESS_PAGE_DOWN,
		[KEY_HOME] = PRESS_HOME,       [KEY_END] = PRESS_END,
		[KEY_LEFT] = PRESS_LEFT,       [KEY_RIGHT] = PRESS_RIGHT,
		[KEY_BTAB] = PRESS_BACK_TAB,   [KEY_ENTER] = PRESS_ENTER,
		[KEY_BACKSPACE] = PRESS_ERASE,
	};
	wint_t code;
	int kind = get_wch(&code);

	if (kind == ERR)
		return false;
	if (kind == KEY_CODE_YES)
		*key = code <= KEY_MAX ? special[code] : 0;
	else
		*key = code == 0x7f || code == '\b' ? PRESS_ERASE : code;
	return true;
}

/* For a character that the locale lacks. */
static wchar_t stand_in(wchar_t character)
{
	static const wchar_t ours[] = L"·…▾■←", plain[] = L"|~v#<";
	const wchar_t *found = wcschr(ours, character);

	return found ? plain[found - ours] : L'?';
}

static void draw_line(int y, const char *text, attr_t style)
{
	int x = 0;

	attrset(style);
	mvhline(y, 0, ' ' | style, COLS);
	for (; *text; text = g_utf8_next_char(text)) {
		wchar_t character = g_utf8_get_char(text);

		if (wcwidth(character) < 0)
			character = stand_in(character);
		x += wcwidth(character);
		if (x > COLS)
			break;
		addnwstr(&character, 1);
	}
}

void terminal_draw(struct terminal *terminal, struct browser *browser)
{
	g_autoptr(GArray) lines = screen_compose(browser, COLS, LINES);

	for (guint y = 0; y < lines->len; y++) {
		const struct screen_line *line = &g_array_index(lines, struct screen_line, y);

		draw_line(y, line->text, terminal->styles[line->style]);
	}
	curs_set(browser->prompt != PROMPT_NONE);
	refresh();
}
