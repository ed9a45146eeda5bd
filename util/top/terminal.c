#include "util/top/terminal.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/stall.h"
#include "util/top/press.h"

/* Long enough for the rest of an arrow key's bytes to come over a network. */
#define ESCAPE_DELAY_MS 50
#define PRESS_REDRAW	('L' & 0x1f)
#define FAREWELL_BYTES	256
#define DRAIN_MS	100

/* Signal handlers need this, so it cannot be the caller's. */
static struct {
	SCREEN *screen;
	FILE *in, *out;
	int out_fd, wakeups;
	attr_t styles[NR_STYLES];
	struct termios modes;
	char farewell[FAREWELL_BYTES]; /* what endwin() would write: a handler may not call that */
	volatile sig_atomic_t is_shown, must_suspend;
} terminal = { .wakeups = -1 };

static void restore_without_curses(void)
{
	if (terminal.is_shown &&
	    write(terminal.out_fd, terminal.farewell, strlen(terminal.farewell)) >= 0)
		tcsetattr(terminal.out_fd, TCSANOW, &terminal.modes);
	terminal.is_shown = false;
}

static void restore_and_die(int signal)
{
	restore_without_curses();
	raise(signal);
}

static void wake_up(int signal)
{
	int saved_errno = errno;

	if (signal == SIGTSTP)
		terminal.must_suspend = true;
	/* This fails only if the count is full or the terminal closed, and is then not needed. */
	eventfd_write(terminal.wakeups, 1);
	errno = saved_errno;
}

/* A signal that is ignored or handled already stays so. */
static bool handle(int signal, void (*handler)(int), int flags)
{
	const struct sigaction action = { .sa_handler = handler, .sa_flags = flags };
	struct sigaction old;

	return sigaction(signal, NULL, &old) == 0 &&
	       (old.sa_handler != SIG_DFL || sigaction(signal, &action, NULL) == 0);
}

/* Before ncurses starts, which would add handlers that are not safe at every moment. */
static bool handle_signals(void)
{
	static const int fatal[] = { SIGINT, SIGTERM, SIGHUP,  SIGQUIT, SIGABRT, SIGSEGV, SIGBUS,
				     SIGFPE, SIGILL,  SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU };

	array_for_each(signal, fatal)
		if (!handle(*signal, restore_and_die, (int)SA_RESETHAND))
			return false;
	return handle(SIGTSTP, wake_up, SA_RESTART) && handle(SIGWINCH, wake_up, SA_RESTART);
}

/* Copies, because the standard ones are lent to a command, and stdin may have been the profile. */
static bool open_streams(void)
{
	int in = isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
					open("/dev/tty", O_RDONLY | O_CLOEXEC);

	if (in < 0)
		return false;
	terminal.in = must(fdopen(in, "r"));
	terminal.out_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	if (terminal.out_fd < 0)
		return false;
	terminal.out = fdopen(terminal.out_fd, "w");
	terminal.wakeups = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return terminal.out && terminal.wakeups >= 0 &&
	       tcgetattr(terminal.out_fd, &terminal.modes) == 0;
}

static void choose_styles(void)
{
	static const struct {
		attr_t attributes;
		short colour; /* or 0 for the terminal's own */
	} looks[NR_STYLES] = {
		[STYLE_STRONG] = { A_BOLD, 0 },
		[STYLE_FAINT] = { A_DIM, 0 },
		[STYLE_HEADING] = { A_BOLD | A_UNDERLINE, 0 },
		[STYLE_CHOSEN] = { A_REVERSE, 0 },
		[STYLE_GRAPH] = { A_NORMAL, COLOR_CYAN },
		[STYLE_WARNING] = { A_BOLD, COLOR_YELLOW },
		[STYLE_ALARM] = { A_BOLD | A_REVERSE, COLOR_RED },
	};
	const char *no_colour = getenv("NO_COLOR");
	bool colours = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
		       use_default_colors() == OK;

	for (int style = 0; style < NR_STYLES; style++) {
		terminal.styles[style] = looks[style].attributes;
		if (colours && looks[style].colour &&
		    init_pair((short)style, looks[style].colour, -1) == OK)
			terminal.styles[style] |= (attr_t)COLOR_PAIR(style);
	}
}

static const char *capability(const char *name)
{
	return tigetstr(name) ?: "";
}

static void leave_screen(void)
{
	/* If this fails the terminal has gone, and there is nothing to put back. */
	if (terminal.screen && !isendwin()) {
		stall_watch(terminal.out_fd);
		endwin();
		stall_unwatch();
		/* endwin() cannot do this through a descriptor that has been given up. */
		if (!isatty(terminal.out_fd))
			tcsetattr(terminal_keyboard(), TCSANOW, &terminal.modes);
	}
	terminal.is_shown = false;
}

enum status terminal_check(void)
{
	if (!isatty(STDOUT_FILENO))
		return fail_usage(
			"top needs a terminal, and stdout is not one: for a pipe or a file, use 'lockstat contention -I 1'");
	return STATUS_OK;
}

enum status terminal_open(void)
{
	if (!open_streams() || !handle_signals())
		return fail_cannot("cannot use the terminal: %s", strerror(errno));
	/* A locale that is not installed leaves the C one, and with it ASCII. */
	setlocale(LC_CTYPE, "");
	terminal.screen = newterm(NULL, terminal.out, terminal.in);
	if (!terminal.screen || !*capability("cup"))
		return fail_cannot(
			"cannot draw on a terminal of type '%s': set TERM to another, such as xterm, or use 'lockstat contention -I 1'",
			getenv("TERM") ?: "");
	snprintf(terminal.farewell, sizeof(terminal.farewell), "%s%s%s%s", capability("op"),
		 capability("cnorm"), capability("rmkx"), capability("rmcup"));
	terminal.is_shown = true;
	if (cbreak() == ERR || noecho() == ERR || nodelay(stdscr, true) == ERR ||
	    keypad(stdscr, true) == ERR || set_escdelay(ESCAPE_DELAY_MS) == ERR)
		return fail_cannot("cannot set the terminal's modes");
	/* Not every terminal can hide its cursor. */
	curs_set(0);
	choose_styles();
	return STATUS_OK;
}

void terminal_close(void)
{
	leave_screen();
	if (terminal.screen)
		delscreen(terminal.screen);
	if (terminal.in)
		fclose(terminal.in);
	if (terminal.out)
		fclose(terminal.out);
	close_if_open(&terminal.wakeups);
	terminal = (typeof(terminal)){ .wakeups = -1 };
}

int terminal_keyboard(void)
{
	return fileno(terminal.in);
}

int terminal_wakeups(void)
{
	return terminal.wakeups;
}

static void suspend(void)
{
	const struct sigaction by_default = { .sa_handler = SIG_DFL };

	terminal.must_suspend = false;
	leave_screen();
	if (sigaction(SIGTSTP, &by_default, NULL) || raise(SIGTSTP) ||
	    !handle(SIGTSTP, wake_up, SA_RESTART))
		log_warning("cannot suspend: %s", strerror(errno));
	/* The size may have changed meanwhile, and the screen must be drawn again. */
	wake_up(SIGWINCH);
}

bool terminal_tend(void)
{
	struct winsize size;
	eventfd_t count;

	if (eventfd_read(terminal.wakeups, &count))
		return false;
	if (terminal.must_suspend) {
		suspend();
		return true;
	}
	if (ioctl(terminal.out_fd, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col &&
	    resizeterm(size.ws_row, size.ws_col) == ERR) {
		/* ncurses has freed part of its windows, and would free that again. */
		terminal.screen = NULL;
		restore_without_curses();
		out_of_memory();
	}
	clearok(curscr, true);
	return false;
}

bool terminal_is_gone(void)
{
	struct pollfd keyboard = { .fd = terminal_keyboard() };

	return poll(&keyboard, 1, 0) > 0;
}

int terminal_next_press(void)
{
	static const struct {
		int key, press;
	} presses[] = {
		{ KEY_UP, PRESS_UP },	      { KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },     { KEY_RIGHT, PRESS_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP }, { KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },     { KEY_END, PRESS_END },
		{ KEY_BTAB, PRESS_BACK_TAB }, { KEY_ENTER, PRESS_ENTER },
		{ '\r', PRESS_ENTER },	      { KEY_BACKSPACE, PRESS_BACKSPACE },
		{ '\b', PRESS_BACKSPACE },
	};

	for (int key; (key = getch()) != ERR;) {
		array_for_each(known, presses)
			if (known->key == key)
				return known->press;
		if (key == PRESS_REDRAW)
			clearok(curscr, true);
		else if (key <= UINT8_MAX)
			return key;
	}
	return TERMINAL_NO_PRESS;
}

void terminal_size(size_t *width, size_t *height)
{
	*width = (size_t)MAX(COLS, 1);
	*height = (size_t)MAX(LINES, 1);
}

/* Errors tell nothing: writing in the last cell gives one, and a hang-up is seen elsewhere. */
void terminal_show(const struct page *page)
{
	struct pollfd out = { .fd = terminal.out_fd, .events = POLLOUT };

	/* After Ctrl-S, or on a stalled line, tracing goes on and this frame is left out. */
	if (poll(&out, 1, DRAIN_MS) == 0)
		return;
	terminal.is_shown = true;
	erase();
	for (size_t y = 0; y < page->lines.nr; y++) {
		move((int)y, 0);
		vec_for_each(span, &page->lines.items[y].spans) {
			attrset((int)terminal.styles[span->style]);
			addstr(span->text);
		}
	}
	stall_watch(terminal.out_fd);
	refresh();
	stall_unwatch();
}
