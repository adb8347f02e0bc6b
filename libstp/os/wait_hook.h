/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the preload offers the provider, so that a thread which waits for a completion channel, in
 * read(), poll() or epoll_wait(), runs the channel's engine meanwhile.
 */
#ifndef STP_OS_WAIT_HOOK_H
#define STP_OS_WAIT_HOOK_H

#include <poll.h>

#include "libstp/engine/base/base.h"

/* A token names a context to the preload. It is not zero, and may outlive its context. */
#define STP_NUM_TOKENS 4096

#define STP_WAIT_SOURCES 2

enum stp_wait_step {
	STP_WAIT_LOOK,	/* at the program's descriptors, without sleeping */
	STP_WAIT_SLEEP, /* on those and on the sources */
	STP_WAIT_ALONE, /* the engine has no more use for this wait */
};

struct stp_wait {
	struct pollfd *sources; /* as the latest sleep left them */
	bool has_time;		/* its timeout is not zero */
	int channel;		/* that it is reading, or -1 */
	u64 event;		/* unless zero, what it has read */
};

struct stp_wait_handler {
	/* Returns the program's descriptor, or a negative errno. */
	int (*open_channel)(u32 token);
	/* Before the program closes that. */
	void (*close_channel)(u32 token, int fd);

	/* Whether this wait is to run the engine. Signals must be blocked, except in its sleep. */
	bool (*begin)(u32 token, struct stp_wait *wait);
	enum stp_wait_step (*run)(u32 token, struct stp_wait *wait);
	void (*end)(u32 token, const struct stp_wait *wait, bool is_satisfied);
};

/* Channels that are made through this descriptor belong to that context. */
void stp_preload_handle_waits(const struct stp_wait_handler *handler, int command_fd, u32 token);

#endif
