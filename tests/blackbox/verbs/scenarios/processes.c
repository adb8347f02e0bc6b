// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* fork(), exec(), system() and dup() leave the device working, and exit() leaves no debt. */
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../lib/child.h"
#include "../scenario.h"

static void open_own_device(struct endpoint *self)
{
	/* The kernel takes commands from whoever has the descriptor. */
	if (self->pins_memory)
		check_ok(ibv_dealloc_pd(ibv_alloc_pd(self->context)));
	else
		check_refused(ibv_alloc_pd(self->context), EIO);
	check_ok(ibv_close_device(self->context));
	endpoint_open_device(self);
	check_device_works(self);
	endpoint_close_device(self);
}

static void become_another_program(struct endpoint *self)
{
	(void)self;
	check(execlp("ibv_devinfo", "ibv_devinfo", "-l", NULL) >= 0);
}

static void linger(struct endpoint *self)
{
	(void)self;
	pause();
}

/* Each descriptor comes back to its number from a copy. */
static void shuffle_descriptors(const struct connection *connection)
{
	const struct ibv_context *context = connection->endpoint->context;
	const int descriptors[] = { context->cmd_fd, context->async_fd, connection->channel->fd };

	for (size_t i = 0; i < ARRAY_SIZE(descriptors); i++) {
		int copy = dup(descriptors[i]);

		check(copy >= 0 && dup2(copy, descriptors[i]) >= 0 && !close(copy));
	}
}

/* The buffers are registered, and the work posted, before the process forks. */
SCENARIO(single, children)
{
	struct lane lane =
		lane_open(self, LONG_MESSAGE, &(struct connection_options){ .events = true });
	pid_t lingerer;

	check_ok(ibv_req_notify_cq(lane.connection->receives.cq, 0));
	if (self->initiator)
		lane_post(&lane, IBV_WR_SEND, LONG_MESSAGE);
	check_ok(child_wait(child_start(self, open_own_device)));
	check_ok(child_wait(child_start(self, become_another_program)));
	check_ok(system("ls /sys/class/infiniband/*/ports")); // NOLINT(cert-env33-c)
	shuffle_descriptors(lane.connection);
	lingerer = child_start(self, linger);
	if (self->initiator) {
		expect_send(lane.connection, IBV_WC_SUCCESS);
	} else {
		lane_offer(&lane, LONG_MESSAGE);
		await_readable(lane.connection->channel->fd);
		lane_expect(&lane, LONG_MESSAGE);
	}
	check_device_works(self);
	check(!kill(lingerer, SIGKILL));
	check_equal(child_wait(lingerer), -SIGKILL);
	lane_close(&lane);
}

/* The child then lacks every page of a registered buffer, with whatever else lay on it. */
SCENARIO(single, child_without_heap)
{
	enum {
		BLOCKS = 256,
		SIZE = 1000
	};
	struct ibv_mr *regions[BLOCKS];
	void *blocks[BLOCKS], *gaps[BLOCKS];
	struct lane lane;
	pid_t child;

	check_ok(ibv_fork_init());
	for (size_t i = 0; i < BLOCKS; i++) {
		gaps[i] = malloc(2 * SIZE);
		blocks[i] = malloc(SIZE);
		regions[i] = ibv_reg_mr(self->pd, blocks[i], SIZE, IBV_ACCESS_LOCAL_WRITE);
		check(regions[i]);
	}
	for (size_t i = 0; i < BLOCKS; i++)
		free(gaps[i]);
	lane = lane_open(self, SHORT_MESSAGE, NULL);
	child = fork();
	if (!child)
		syscall(SYS_exit_group, 0);
	check_ok(child_wait(child));
	lane_close(&lane);
	for (size_t i = 0; i < BLOCKS; i++) {
		check_ok(ibv_dereg_mr(regions[i]));
		free(blocks[i]);
	}
}
