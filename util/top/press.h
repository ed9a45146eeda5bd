/* Key presses, apart from the rest because curses.h and keys.h both declare a key_name(). */
#ifndef UTIL_TOP_PRESS_H
#define UTIL_TOP_PRESS_H

/* A press is a byte that was typed, or one of these. */
enum {
	PRESS_TAB = '\t',
	PRESS_ENTER = '\n',
	PRESS_CLEAR = 'U' & 0x1f,
	PRESS_ESCAPE = 0x1b,
	PRESS_BACKSPACE = 0x7f,
	PRESS_UP = 0x100,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_BACK_TAB,
};

#endif
