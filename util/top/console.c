#include "util/top/console.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "util/base/clock.h"
#include "util/base/file.h"
#include "util/base/stall.h"
#include "util/top/actions.h"
#include "util/top/screen.h"
#include "util/top/terminal.h"

#define NR_STREAMS 3
#define PIPE_BYTES 65536
/* How often a stream of output makes the screen be drawn. */
#define FLOOD_REDRAW (100 * NS_PER_MS)

static struct console {
	struct model *model; /* NULL once closed */
	int events;
	int output; /* the end of the command's pipe that lockstat reads */
	int lent[NR_STREAMS];
	uint64_t drawn; /* when the screen last was */
} console;

static void hold_message(const char *prefix, const char *message)
{
	struct backlog *messages = &console.model->messages;

	backlog_add(messages, prefix, strlen(prefix));
	backlog_add(messages, message, strlen(message));
	backlog_add(messages, "\n", 1);
}

void console_hold_messages(struct model *model)
{
	console = (struct console){
		.model = model, .events = -1, .output = -1, .lent = { -1, -1, -1 }
	};
	if (atexit(console_close))
		out_of_memory();
	log_divert(hold_message);
}

static bool watch(int fd)
{
	return epoll_ctl(console.events, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ .events = EPOLLIN }) == 0;
}

enum status console_open(void)
{
	enum status status = terminal_open();

	if (status)
		return status;
	console.events = epoll_create1(EPOLL_CLOEXEC);
	if (console.events < 0 || !watch(terminal_keyboard()) || !watch(terminal_wakeups()))
		return fail_cannot("cannot watch the terminal: %s", strerror(errno));
	return STATUS_OK;
}

int console_fd(void)
{
	return console.events;
}

/* A stream that the user has redirected is no danger to the screen. */
static bool lend(int stream, int replacement)
{
	if (!isatty(stream))
		return true;
	console.lent[stream] = fcntl(stream, F_DUPFD_CLOEXEC, NR_STREAMS);
	return console.lent[stream] >= 0 && dup2(replacement, stream) >= 0;
}

enum status console_lend_streams(void)
{
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC), ends[2] = { -1, -1 };
	bool done = nothing >= 0 && pipe2(ends, O_CLOEXEC) == 0 &&
		    fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0 && watch(ends[0]) &&
		    lend(STDIN_FILENO, nothing) && lend(STDOUT_FILENO, ends[1]) &&
		    lend(STDERR_FILENO, ends[1]);
	int error = errno;

	console.output = ends[0];
	close_if_open(&ends[1]);
	close_if_open(&nothing);
	return done ? STATUS_OK :
		      fail_cannot("cannot take the command's output: %s", strerror(error));
}

enum status console_take_back_streams(void)
{
	enum status status = STATUS_OK;

	for (int stream = 0; stream < NR_STREAMS; stream++) {
		if (console.lent[stream] >= 0 && dup2(console.lent[stream], stream) < 0)
			status = fail_cannot("cannot restore the standard streams: %s",
					     strerror(errno));
		close_if_open(&console.lent[stream]);
	}
	return status;
}

/* One pipeful at a time, so that a flood cannot starve the probes. Returns whether any came. */
static bool read_output(void)
{
	static char bytes[PIPE_BYTES];
	ssize_t size;

	if (console.output < 0)
		return false;
	size = read(console.output, bytes, sizeof(bytes));
	if (size > 0)
		backlog_add(&console.model->output, bytes, (size_t)size);
	else if (!size || (errno != EAGAIN && errno != EINTR))
		close_if_open(&console.output);
	return size > 0;
}

static void draw(void)
{
	size_t width, height;
	struct page page;

	terminal_size(&width, &height);
	page = screen_draw(console.model, width, height);
	terminal_show(&page);
	page_free(&page);
	console.drawn = clock_now();
}

bool console_serve(void)
{
	struct model *model = console.model;
	bool is_flooded = read_output() && clock_now() - console.drawn < FLOOD_REDRAW;

	/* A signal to end may have woken lockstat, and drawing in the background would stop it. */
	if (terminal_tend())
		return true;
	if (terminal_is_gone())
		return false;
	for (int press;
	     !model->wants_quit && (press = terminal_next_press()) != TERMINAL_NO_PRESS;) {
		actions_press(model, press);
		/* The next key may depend on how far this one has scrolled. */
		draw();
	}
	if (!is_flooded)
		draw();
	return !model->wants_quit;
}

/* This must not allocate: it may be running because memory has run out. */
static void print_held(const struct model *model)
{
	uint64_t dropped = backlog_first(&model->output);

	if (dropped)
		log_note("dropped the first %" PRIu64 " line%s of the command's output", dropped,
			 plural(dropped));
	for (uint64_t i = dropped; i < model->output.count; i++) {
		const char *line = backlog_line(&model->output, i);

		/* As with any of lockstat's messages, there is nobody to tell if this fails. */
		if (!stall_write(STDOUT_FILENO, line, strlen(line)) ||
		    !stall_write(STDOUT_FILENO, "\n", 1))
			break;
	}
	for (uint64_t i = backlog_first(&model->messages); i < model->messages.count; i++)
		log_line(LOG_ALWAYS, "", "%s", backlog_line(&model->messages, i));
}

void console_close(void)
{
	if (!console.model)
		return;
	console_take_back_streams();
	read_output();
	close_if_open(&console.output);
	close_if_open(&console.events);
	terminal_close();
	log_divert(NULL);
	print_held(console.model);
	console.model = NULL;
}
