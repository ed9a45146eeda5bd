/*
 * Joins a model to the terminal, and keeps lockstat's messages and a command's output off the
 * screen. They are printed when it closes, which it does at exit() too, so there can be only one.
 */
#ifndef UTIL_TOP_CONSOLE_H
#define UTIL_TOP_CONSOLE_H

#include "util/top/model.h"

/* From here on, messages go to the model, which must outlive the console. */
void console_hold_messages(struct model *model);
/* Takes over the terminal. */
enum status console_open(void);
/* Must follow console_hold_messages(), even after an error. */
void console_close(void);

/* A process that starts between these two has no input, and its output goes to the model. */
enum status console_lend_streams(void);
enum status console_take_back_streams(void);

/* Readable when there is something for console_serve() to do. */
int console_fd(void);
/* Acts on keys, takes in output and draws the screen. Returns false when it is time to quit. */
bool console_serve(void);

#endif
