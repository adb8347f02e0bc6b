// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The program closes and replaces descriptors that it did not open, and then opens its own. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../verbs/lib/child.h"
#include "region.h"

/* Past any number that the device has, and within the usual limit. */
#define NUM_FDS	    600
#define FIRST_SWEPT 5
#define CONTROL_FD  3
#define WITNESS_FD  4

/* One end of a socket, whose other end is WITNESS_FD and hears all that is written to it. */
static int bait;
static bool is_bait[NUM_FDS];

static void by_closefrom(void)
{
	closefrom(FIRST_SWEPT);
}

static void by_close_range(void)
{
	check_ok(close_range(FIRST_SWEPT, ~0U, 0));
}

static void by_system_call(void)
{
	check_ok(syscall(SYS_close_range, FIRST_SWEPT, ~0U, 0));
}

static void by_loop(void)
{
	for (int fd = FIRST_SWEPT; fd < NUM_FDS; fd++)
		close(fd);
}

static void open_bait(void)
{
	int ends[2];

	check_ok(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends));
	check_equal(dup2(ends[1], WITNESS_FD), WITNESS_FD);
	check_ok(close(ends[1]));
	bait = ends[0];
	check_equal(write(WITNESS_FD, "x", 1), 1);
	memset(is_bait, 0, sizeof(is_bait));
}

static void fill_free_numbers(void)
{
	int fd;

	open_bait();
	while ((fd = dup(bait)) < NUM_FDS) {
		check(fd >= 0);
		is_bait[fd] = true;
	}
	check_ok(close(fd));
}

static void replace_every_number(void)
{
	open_bait();
	for (int fd = FIRST_SWEPT; fd < NUM_FDS; fd++) {
		if (fd != bait)
			check_equal(fd % 2 ? dup2(bait, fd) : dup3(bait, fd, O_CLOEXEC), fd);
		is_bait[fd] = true;
	}
}

static void check_bait_is_open(struct endpoint *self)
{
	(void)self;
	for (int fd = 0; fd < NUM_FDS; fd++)
		check(!is_bait[fd] || fcntl(fd, F_GETFD) >= 0);
}

static void check_bait_is_untouched(struct endpoint *self)
{
	char byte;

	check_bait_is_open(self);
	check_silent(WITNESS_FD);
	check_equal(read(bait, &byte, 1), 1);
	closefrom(FIRST_SWEPT);
}

/* It gets a context of its own, whose descriptors lie above those of the harness. */
static struct endpoint open_endpoint(const struct endpoint *self)
{
	struct endpoint own = *self;

	endpoint_open_device(&own);
	return own;
}

static void move_bytes(struct share *share, struct lane *lane)
{
	struct endpoint *own = lane->connection->endpoint;

	check_ok(ibv_req_notify_cq(lane->connection->sends.cq, 0));
	check_ok(ibv_req_notify_cq(lane->connection->receives.cq, 0));
	if (own->initiator) {
		lane_run(lane, IBV_WR_SEND, LONG_MESSAGE, IBV_WC_SUCCESS);
		share_post(share, IBV_WR_RDMA_WRITE, 0, KIB);
		share_post_flush(share, (struct stpdv_flush_wr){});
		expect_all_sends(share->connection, IBV_WC_SUCCESS);
		/* The target is asleep by now, so this needs its thread. */
		lane_run(lane, IBV_WR_RDMA_READ, SHORT_MESSAGE, IBV_WC_SUCCESS);
	} else {
		lane_offer(lane, LONG_MESSAGE);
		lane_expect(lane, LONG_MESSAGE);
	}
	barrier(own);
}

/* The kernel's device goes with its descriptor, as a card does, and then it only must do no harm.
 */
static void try_to_post(struct lane *lane)
{
	struct ibv_send_wr *bad, request = { .opcode = IBV_WR_SEND };

	check_equal(ibv_post_send(lane->qp, &request, &bad), EIO);
}

static void survive(struct endpoint *self, void (*sweep)(void))
{
	struct endpoint own = open_endpoint(self);
	struct share share =
		share_open(&own, (struct stpdv_region_init_attr){
					 .name = "swept", .directory = ".", .length = KIB });
	struct lane lane =
		lane_open(&own, LONG_MESSAGE, &(struct connection_options){ .events = true });

	barrier(&own);
	if (sweep) {
		sweep();
		fill_free_numbers();
	} else {
		replace_every_number();
	}
	barrier(&own);
	if (own.pins_memory) {
		try_to_post(&lane);
	} else {
		move_bytes(&share, &lane);
		check_device_works(&own);
	}
	check_ok(child_wait(child_start(&own, check_bait_is_open)));
	barrier(&own);
	check_ok(ibv_close_device(own.context));
	check_bait_is_untouched(&own);
	if (!own.initiator)
		check_ok(unlink("swept"));
}

/* Leaves only the standard streams, the control socket, and a place for the witness. */
static void clear_table(struct endpoint *self)
{
	endpoint_close_device(self);
	check_equal(dup2(self->control, CONTROL_FD), CONTROL_FD);
	self->control = CONTROL_FD;
	closefrom(WITNESS_FD);
	check_equal(dup(STDERR_FILENO), WITNESS_FD);
}

SCENARIO(region_rules, foreign_descriptors_are_swept)
{
	void (*const sweeps[])(void) = { by_closefrom, by_close_range, by_system_call, by_loop,
					 NULL };

	clear_table(self);
	for (size_t i = 0; i < ARRAY_SIZE(sweeps); i++)
		survive(self, sweeps[i]);
	/* The objects of a closed context are not freed, which a leak checker would report. */
	_exit(0);
}

static void open_without_streams(struct endpoint *self)
{
	int errors = dup(STDERR_FILENO);
	struct endpoint own;
	struct connection *loop;

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		check_ok(close(fd));
	own = open_endpoint(self);
	loop = connection_loop(&own, &(struct connection_options){ .events = true });
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		check_equal(dup(errors), fd);
	check_ok(ibv_req_notify_cq(loop->sends.cq, 0));
	loop_copy(loop, LONG_MESSAGE);
	await_readable(loop->channel->fd);
}

/* The kernel gives its device the lowest numbers, as it does a card. */
SCENARIO(region_rules, the_standard_streams_start_closed)
{
	if (!self->pins_memory)
		check_ok(child_wait(child_start(self, open_without_streams)));
}
