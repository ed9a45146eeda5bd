/*
 * The signals that end a run. They are blocked from before tracing starts until lockstat exits, and
 * read from a descriptor, so one can arrive at any moment and still get a full report.
 */
#ifndef UTIL_LIVE_RUN_SIGNALS_H
#define UTIL_LIVE_RUN_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

#include "util/base/status.h"

struct signals {
	int fd;		    /* readable when a signal, SIGCHLD included, is waiting */
	int stop;	    /* the first one that asked lockstat to stop, or 0 */
	sigset_t inherited; /* the mask that lockstat started with */
	struct sigaction inherited_child_action;
};

enum status signals_take(struct signals *signals);
/* Reads whatever is waiting. Returns whether lockstat has been asked to stop. */
bool signals_poll(struct signals *signals);
/* For a child about to exec: puts back what lockstat inherited. */
void signals_restore(const struct signals *signals);

#endif
