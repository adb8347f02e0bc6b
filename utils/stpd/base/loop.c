// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "loop.h"

#include <errno.h>
#include <limits.h>

#include "libstp/os/clock.h"

static int epoll_fd;
static bool stopping;
static struct stp_list timers = { &timers, &timers };

int loop_init(void)
{
	epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	return epoll_fd < 0 ? -errno : 0;
}

static struct timer *earliest_timer(void)
{
	struct timer *timer, *earliest = NULL;

	stp_list_for_each(timer, &timers, node) {
		if (!earliest || timer->deadline < earliest->deadline)
			earliest = timer;
	}
	return earliest;
}

static int handle_event(int timeout_ms)
{
	struct epoll_event event;
	int count = epoll_wait(epoll_fd, &event, 1, timeout_ms);

	if (count > 0) {
		struct watch *watch = event.data.ptr;

		watch->ready(watch);
	}
	return count < 0 && errno != EINTR ? -errno : 0;
}

int loop_run(void)
{
	int error = 0;

	while (!stopping && !error) {
		struct timer *timer = earliest_timer();
		u64 remaining = timer ? stp_excess(timer->deadline, stp_now()) : STP_NEVER;

		if (remaining) {
			error = handle_event(timer ? (int)stp_min(remaining / STP_MSEC + 1, INT_MAX)
						   : -1);
		} else {
			timer_stop(timer);
			timer->expired(timer);
		}
	}
	stopping = false;
	return error;
}

void loop_stop(void)
{
	stopping = true;
}

int watch_start(struct watch *watch, u32 events)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };

	return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, watch->fd, &event) ? -errno : 0;
}

void watch_stop(struct watch *watch)
{
	epoll_ctl(epoll_fd, EPOLL_CTL_DEL, watch->fd, NULL);
}

void timer_init(struct timer *timer, void (*expired)(struct timer *timer))
{
	stp_list_init(&timer->node);
	timer->expired = expired;
}

void timer_start(struct timer *timer, u64 delay)
{
	timer_stop(timer);
	timer->deadline = stp_now() + delay;
	stp_list_append(&timers, &timer->node);
}

void timer_stop(struct timer *timer)
{
	stp_list_remove(&timer->node);
}
