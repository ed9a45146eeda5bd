/*
 * The terminal, of which a process has one. This is the only user of ncurses. Once it is open, any
 * signal that would kill lockstat puts it back first, unless the caller has blocked that signal.
 */
#ifndef UTIL_TOP_TERMINAL_H
#define UTIL_TOP_TERMINAL_H

#include "util/top/page.h"

#define TERMINAL_NO_PRESS (-1)

/* Refuses if there is no terminal, which is best known before any slow work. */
enum status terminal_check(void);
/* Refuses one that will not do. It must be closed even after an error. */
enum status terminal_open(void);
/* Puts the terminal back as it was. It may be called at any time, and more than once. */
void terminal_close(void);

/* Readable when a key has been pressed, and when the terminal needs tending or has gone. */
int terminal_keyboard(void);
int terminal_wakeups(void);
/* Deals with a new size and with Ctrl-Z. Returns true if lockstat has just been suspended. */
bool terminal_tend(void);
bool terminal_is_gone(void);
/* The next press, as actions_press() takes it, without waiting. */
int terminal_next_press(void);

void terminal_size(size_t *width, size_t *height);
void terminal_show(const struct page *page);

#endif
