// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A thread that sleeps on a channel, and a device that has nothing to do but wait. */
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "../scenario.h"

/* Enough for the sleeper to be trusted with the engine. */
#define WARM_ROUNDS 200

#define MOST_WAKE_UPS_A_SECOND 250

enum ending {
	BY_EINTR,
	BY_JUMP,
	BY_CANCEL,
	NUM_ENDINGS
};

static struct {
	struct connection *connection;
	struct buffer buffer;
	enum ending ending;
	sigjmp_buf out;
	bool is_warm, has_ended;
	int error;
} sleeper;

SCENARIO(single, channels_are_never_writable)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(self->context);
	struct pollfd files[] = { { self->context->async_fd, POLLIN | POLLOUT, 0 },
				  { channel ? channel->fd : -1, POLLIN | POLLOUT, 0 } };

	check(channel);
	check_equal(poll(files, ARRAY_SIZE(files), 0), 0);
	check_ok(ibv_destroy_comp_channel(channel));
}

SCENARIO(single, each_processor_has_a_completion_vector)
{
	int count = self->context->num_comp_vectors;
	struct ibv_cq *cq = ibv_create_cq(self->context, 1, NULL, NULL, count - 1);

	check_equal(count, get_nprocs());
	check(cq);
	check_ok(ibv_destroy_cq(cq));
	check_refused(ibv_create_cq(self->context, 1, NULL, NULL, count), EINVAL);
}

static void take_signal(int number)
{
	(void)number;
	if (sleeper.ending == BY_JUMP &&
	    !__atomic_exchange_n(&sleeper.has_ended, true, __ATOMIC_ACQ_REL))
		siglongjmp(sleeper.out, 1);
}

static int take_event(void)
{
	struct ibv_cq *cq;
	void *unused;

	if (ibv_get_cq_event(sleeper.connection->channel, &cq, &unused))
		return errno;
	ibv_ack_cq_events(cq, 1);
	return 0;
}

static void bounce(bool is_initiator)
{
	struct connection *connection = sleeper.connection;
	struct ibv_sge sge = buffer_sge(&sleeper.buffer, 0, 1);

	for (int i = 0; i < WARM_ROUNDS; i++) {
		check_ok(ibv_req_notify_cq(connection->receives.cq, 0));
		post_receive(connection, sge);
		if (is_initiator || i)
			post(connection, IBV_WR_SEND, sge, (struct remote){});
		check_ok(take_event());
		expect_receive(connection, IBV_WC_SUCCESS);
	}
	if (!is_initiator)
		post(connection, IBV_WR_SEND, sge, (struct remote){});
}

static void *sleep_in_vain(void *unused)
{
	bounce(false);
	if (!sigsetjmp(sleeper.out, true)) {
		__atomic_store_n(&sleeper.is_warm, true, __ATOMIC_RELEASE);
		sleeper.error = take_event();
	}
	__atomic_store_n(&sleeper.has_ended, true, __ATOMIC_RELEASE);
	return unused;
}

static void end_a_sleep(void)
{
	time_t deadline = new_deadline();
	pthread_t thread;

	sleeper.is_warm = sleeper.has_ended = false;
	sleeper.error = 0;
	check_ok(pthread_create(&thread, NULL, sleep_in_vain, NULL));
	while (!__atomic_load_n(&sleeper.has_ended, __ATOMIC_ACQUIRE)) {
		bool is_warm = __atomic_load_n(&sleeper.is_warm, __ATOMIC_ACQUIRE);

		check_deadline(deadline, "the end of a sleep");
		usleep(5000);
		if (is_warm && sleeper.ending == BY_CANCEL) {
			check_ok(pthread_cancel(thread));
			break;
		}
		if (is_warm)
			pthread_kill(thread, SIGUSR2);
	}
	check_ok(pthread_join(thread, NULL));
	check_equal(sleeper.error, sleeper.ending == BY_EINTR ? EINTR : 0);
}

/* The target calls nothing after that, and must still be read from. */
SCENARIO(driven, a_sleep_that_is_cut_short_leaves_the_device_running)
{
	struct remote remote;

	sleeper.connection = connection_open(self, &(struct connection_options){ .events = true });
	sleeper.buffer = buffer_create(self, 2);
	remote = buffer_exchange(self, &sleeper.buffer);
	check_ok(sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = take_signal }, NULL));
	for (sleeper.ending = 0; sleeper.ending < NUM_ENDINGS; sleeper.ending++) {
		sleeper.buffer.bytes[1] = self->initiator ? 0 : 1 + sleeper.ending;
		if (self->initiator)
			bounce(true);
		else
			end_a_sleep();
		barrier(self);
		if (self->initiator) {
			post(sleeper.connection, IBV_WR_RDMA_READ,
			     buffer_sge(&sleeper.buffer, 1, 1),
			     (struct remote){ remote.address + 1, remote.rkey });
			expect_all_sends(sleeper.connection, IBV_WC_SUCCESS);
			check_equal(sleeper.buffer.bytes[1], 1 + sleeper.ending);
		}
		barrier(self);
		expect_all_sends(sleeper.connection, IBV_WC_SUCCESS);
	}
	barrier(self);
	connection_close(sleeper.connection);
	buffer_destroy(&sleeper.buffer);
}

static void await_a_quiet_second(void)
{
	time_t deadline = new_deadline();
	long before;

	do {
		check_deadline(deadline, "the device to sleep");
		before = sleeps_so_far();
		sleep(1);
	} while (sleeps_so_far() - before > MOST_WAKE_UPS_A_SECOND);
}

SCENARIO(driven, a_sender_sleeps_while_its_peer_is_stopped)
{
	const size_t size = 16 * KIB;
	struct connection *connection = connection_open(self, NULL);
	struct buffer buffer = buffer_create(self, size);
	struct remote remote = buffer_exchange(self, &buffer);
	uint64_t seed = new_seed(self);
	pid_t own = getpid(), other;

	exchange(self, &own, &other, sizeof(own));
	if (self->initiator) {
		pattern_fill(buffer.bytes, size, seed, 0);
		post(connection, IBV_WR_RDMA_WRITE, buffer_sge(&buffer, 0, size), remote);
		expect_send(connection, IBV_WC_SUCCESS);
		usleep(100000);
		check_ok(kill(other, SIGSTOP));
		for (unsigned int i = 1; i < QUEUE_DEPTH; i++)
			post(connection, IBV_WR_RDMA_WRITE, buffer_sge(&buffer, 0, size), remote);
		await_a_quiet_second();
		check_ok(kill(other, SIGCONT));
		expect_all_sends(connection, IBV_WC_SUCCESS);
	}
	barrier(self);
	pattern_check(buffer.bytes, size, seed, 0);
	connection_close(connection);
	buffer_destroy(&buffer);
}
