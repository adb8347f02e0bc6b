// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "holds.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "loop.h"

struct hold {
	struct watch process;
	struct stp_list node;
	void (*release)(void *held);
	void *held;
};

static struct stp_list holds = { &holds, &holds };

static void end_hold(struct watch *watch)
{
	struct hold *hold = stp_container_of(watch, struct hold, process);

	stp_list_remove(&hold->node);
	watch_stop(watch);
	close(watch->fd);
	hold->release(hold->held);
	free(hold);
}

int hold_start(int pidfd, void (*release)(void *held), void *held)
{
	struct hold *hold;
	int error;

	if (syscall(SYS_pidfd_send_signal, pidfd, 0, NULL, 0) && errno == EBADF)
		return -EINVAL;
	hold = malloc(sizeof(*hold));
	if (!hold)
		return -ENOMEM;
	*hold = (struct hold){ .process = { pidfd, end_hold }, .release = release, .held = held };
	error = watch_start(&hold->process, EPOLLIN);
	if (error)
		free(hold);
	else
		stp_list_append(&holds, &hold->node);
	return error;
}

void holds_end(void)
{
	struct hold *hold, *following;

	stp_list_for_each_safe(hold, following, &holds, node)
		end_hold(&hold->process);
}
