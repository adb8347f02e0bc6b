/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* stpd's event loop. It handles one event at a time, so a handler may free any watch. */
#ifndef STPD_BASE_LOOP_H
#define STPD_BASE_LOOP_H

#include <sys/epoll.h>

#include "libstp/engine/base/list.h"

struct watch {
	int fd;
	void (*ready)(struct watch *watch);
};

struct timer {
	struct stp_list node;
	u64 deadline;
	void (*expired)(struct timer *timer);
};

/* Failures are a negative errno. */
int loop_init(void);
int loop_run(void);
void loop_stop(void);

int watch_start(struct watch *watch, u32 events);

/* Closing the descriptor is not enough where another process has it too. Harmless if stopped. */
void watch_stop(struct watch *watch);

void timer_init(struct timer *timer, void (*expired)(struct timer *timer));
void timer_start(struct timer *timer, u64 delay);
void timer_stop(struct timer *timer);

#endif
