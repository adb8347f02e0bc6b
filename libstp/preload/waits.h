/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which descriptors lead to a completion channel, and the wait that runs its engine. */
#ifndef STP_PRELOAD_WAITS_H
#define STP_PRELOAD_WAITS_H

#include <signal.h>

#include "libstp/os/wait_hook.h"

/* One of libc's calls that wait. */
struct wait {
	u32 token;
	struct pollfd *files; /* with room for STP_WAIT_SOURCES more */
	nfds_t count;
	u64 timeout;
	const sigset_t *mask; /* for the sleep, or NULL */
	u64 *event;	      /* of a read(), which may get it from the engine. Else NULL */
	/* Makes the call with a timeout of zero. */
	int (*look)(const struct wait *wait);
	void *results;
	int max_results;
};

/* These give the token of the descriptor's context, or zero. They are safe in a signal handler. */
u32 waits_token(int fd);
u32 waits_token_for_read(int fd);

/* Returns the program's descriptor, or a negative errno. */
int waits_open_channel(int command_fd);

void waits_note_watching(int epoll, int fd);
void waits_note_closing(int fd);

/* Returns false if the caller must make its own call. Otherwise `result` and errno are that call's.
 */
bool waits_attend(const struct wait *wait, int *result);

int waits_look_at_files(const struct wait *wait);

#endif
