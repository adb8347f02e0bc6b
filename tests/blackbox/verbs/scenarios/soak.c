// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Ping-pong on many connections that share a channel, woken only by events. Each round waits in
 * another way, with one thread or several, while the main thread signals and cancels them. A lost
 * event stops its connection for good.
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "../scenario.h"

#define NUM_CONNECTIONS 6
#define MOST_WAITERS	3
#define ROUNDS		12

enum style {
	BLOCKING,
	POLL,
	EPOLL,
	NUM_STYLES
};

struct talker {
	pthread_mutex_t lock;
	struct connection *connection;
	struct buffer buffer; /* the number that goes out, then the one that comes in */
	uint64_t received;
};

static struct {
	enum style style;
	bool restarts, is_initiator;
	struct ibv_comp_channel *channel;
	int epoll;
	uint64_t each, received;
	struct talker talkers[NUM_CONNECTIONS];
} soak;

static void ignore(int number)
{
	(void)number;
}

static void expect_next(struct talker *talker)
{
	post_receive(talker->connection,
		     buffer_sge(&talker->buffer, sizeof(uint64_t), sizeof(uint64_t)));
}

static void say(struct talker *talker, uint64_t number)
{
	struct connection *connection = talker->connection;
	struct ibv_wc wc;

	while (connection->sends.posted - connection->sends.completed > QUEUE_DEPTH / 2 &&
	       poll_completion(connection, &connection->sends, &wc))
		check_status(&wc, IBV_WC_SUCCESS);
	memcpy(talker->buffer.bytes, &number, sizeof(number));
	post(connection, IBV_WR_SEND, buffer_sge(&talker->buffer, 0, sizeof(number)),
	     (struct remote){});
}

/* The endpoint's count of bytes is shared, so this reads the CQ itself. */
static void answer(struct talker *talker, struct ibv_cq *cq)
{
	struct ibv_wc wc;
	uint64_t number;

	check_ok(ibv_req_notify_cq(cq, 0));
	while (ibv_poll_cq(cq, 1, &wc) == 1) {
		check_status(&wc, IBV_WC_SUCCESS);
		talker->connection->receives.completed++;
		memcpy(&number, talker->buffer.bytes + sizeof(number), sizeof(number));
		check_equal(number, talker->received++);
		if (talker->received < soak.each)
			expect_next(talker);
		if (!soak.is_initiator || talker->received < soak.each)
			say(talker, number + soak.is_initiator);
		__atomic_fetch_add(&soak.received, 1, __ATOMIC_RELEASE);
	}
}

static void await_channel(void)
{
	struct epoll_event event;
	int result = soak.style == POLL
			     ? poll(&(struct pollfd){ soak.channel->fd, POLLIN, 0 }, 1, -1)
			     : epoll_wait(soak.epoll, &event, 1, -1);

	check(result == 1 || (result < 0 && errno == EINTR));
}

static void *wait_and_answer(void *unused)
{
	for (;;) {
		struct talker *talker;
		struct ibv_cq *cq;

		pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
		if (soak.style != BLOCKING) {
			await_channel();
			pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
		}
		if (ibv_get_cq_event(soak.channel, &cq, (void **)&talker)) {
			check(soak.style == BLOCKING ? errno == EINTR && !soak.restarts
						     : errno == EAGAIN);
			continue;
		}
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
		ibv_ack_cq_events(cq, 1);
		pthread_mutex_lock(&talker->lock);
		answer(talker, cq);
		pthread_mutex_unlock(&talker->lock);
	}
	return unused;
}

static void open_round(struct endpoint *self)
{
	soak.channel = ibv_create_comp_channel(self->context);
	soak.epoll = epoll_create1(0);
	check(soak.channel && soak.epoll >= 0);
	check_ok(fcntl(soak.channel->fd, F_SETFL, soak.style == BLOCKING ? 0 : O_NONBLOCK));
	if (soak.style == EPOLL)
		check_ok(epoll_ctl(soak.epoll, EPOLL_CTL_ADD, soak.channel->fd,
				   &(struct epoll_event){ .events = EPOLLIN }));
	for (struct talker *talker = soak.talkers; talker < soak.talkers + NUM_CONNECTIONS;
	     talker++) {
		struct ibv_cq *cq = ibv_create_cq(self->context, 4, talker, soak.channel, 0);

		check(cq);
		*talker = (struct talker){
			.lock = PTHREAD_MUTEX_INITIALIZER,
			.connection = connection_open(
				self, &(struct connection_options){ .receive_cq = cq }),
			.buffer = buffer_create(self, 2 * sizeof(uint64_t)),
		};
		check_ok(ibv_req_notify_cq(cq, 0));
		expect_next(talker);
	}
	soak.received = 0;
	barrier(self);
	for (size_t i = 0; self->initiator && i < NUM_CONNECTIONS; i++)
		say(&soak.talkers[i], 0);
}

static void close_round(struct endpoint *self)
{
	for (size_t i = 0; i < NUM_CONNECTIONS; i++)
		expect_all_sends(soak.talkers[i].connection, IBV_WC_SUCCESS);
	barrier(self);
	for (size_t i = 0; i < NUM_CONNECTIONS; i++) {
		connection_close(soak.talkers[i].connection);
		buffer_destroy(&soak.talkers[i].buffer);
	}
	check_ok(ibv_destroy_comp_channel(soak.channel));
	close(soak.epoll);
}

/*
 * From 2.41, glibc misses a cancellation that comes during a handler, if the call then restarts.
 * sigfillset() would leave its signal out.
 */
static void handle_signal(void)
{
	struct sigaction action = { .sa_handler = ignore,
				    .sa_flags = soak.restarts ? SA_RESTART : 0 };

	memset(&action.sa_mask, 0xff, sizeof(action.sa_mask));
	check_ok(sigaction(SIGUSR2, &action, NULL));
}

static void end_waiter(pthread_t waiter)
{
	check_ok(pthread_cancel(waiter));
	check_ok(pthread_join(waiter, NULL));
}

/* glibc may cancel a read() that has already taken its bytes, so a blocking one is left to the end.
 */
static void harass(pthread_t *waiters, unsigned int count)
{
	time_t deadline = new_deadline();
	uint64_t seen = 0;

	for (unsigned int turn = 0; seen < NUM_CONNECTIONS * soak.each; turn++) {
		uint64_t received = __atomic_load_n(&soak.received, __ATOMIC_ACQUIRE);
		pthread_t *waiter = &waiters[turn % count];

		deadline = received == seen ? deadline : new_deadline();
		check_deadline(deadline, "an event");
		seen = received;
		usleep(500);
		check_ok(pthread_kill(*waiter, SIGUSR2));
		if (soak.style == BLOCKING || turn % 7)
			continue;
		end_waiter(*waiter);
		check_ok(pthread_create(waiter, NULL, wait_and_answer, NULL));
	}
}

SCENARIO(driven, event_soak)
{
	uint64_t messages = setting_or("STP_SOAK_MESSAGES", 24000);
	pthread_t waiters[MOST_WAITERS];

	soak.each = messages / 2 / ROUNDS / NUM_CONNECTIONS + 1;
	soak.is_initiator = self->initiator;
	for (unsigned int round = 0; round < ROUNDS; round++) {
		unsigned int count = round / NUM_STYLES % 2 ? MOST_WAITERS : 1;

		soak.style = round % NUM_STYLES;
		soak.restarts = round < ROUNDS / 2;
		handle_signal();
		open_round(self);
		for (unsigned int i = 0; i < count; i++)
			check_ok(pthread_create(&waiters[i], NULL, wait_and_answer, NULL));
		harass(waiters, count);
		for (unsigned int i = 0; i < count; i++)
			end_waiter(waiters[i]);
		close_round(self);
	}
}
