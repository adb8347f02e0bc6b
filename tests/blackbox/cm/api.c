// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What librdmacm's callers may rely on, with both sides of each connection in one process. Given
 * the address of a kernel device, it runs those tests that hold for Linux's rdma_cm too.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "link.h"
#include "tests/unit/unit.h"

#define PORT		7001
#define HERE		ip_address(own_address, PORT)
#define MAX_REQ_DATA	56
#define MAX_REP_DATA	196
#define MAX_REJ_DATA	148
#define NOBODY_LISTENS	8
#define CONSUMER_REJECT 28

#define assert_fails(call, error) assert_int_equal((call) ? errno : 0, error)

/* Each test starts with a listener at HERE and a client whose route to it is resolved. */
static struct rdma_event_channel *passive, *active;
static struct rdma_cm_id *listener, *client, *server;
static uint8_t pattern[UINT8_MAX];
static const char *own_address = "127.0.0.1";

static void start_pair(enum rdma_port_space space)
{
	listener = listen_at(passive, space, HERE, 0);
	client = new_id(active, space);
	resolve(client, HERE);
	add_qp(client);
}

static void drop(struct rdma_cm_id **id)
{
	if (*id)
		drop_id(*id);
	*id = NULL;
}

static void end_pair(void)
{
	drop(&server);
	drop(&client);
	drop(&listener);
}

static int set_up(void **state)
{
	(void)state;
	passive = open_channel();
	active = open_channel();
	start_pair(RDMA_PS_TCP);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	end_pair();
	rdma_destroy_event_channel(passive);
	rdma_destroy_event_channel(active);
	return 0;
}

static bool is_readable(const struct rdma_event_channel *channel)
{
	return poll(&(struct pollfd){ channel->fd, POLLIN, 0 }, 1, 0);
}

static bool becomes_readable(const struct rdma_event_channel *channel)
{
	return poll(&(struct pollfd){ channel->fd, POLLIN, 0 }, 1, 20000);
}

/* Most calls do not wait for stpd. Binding does, and stpd keeps the order of a process's calls. */
static void await_earlier_calls(void)
{
	struct rdma_cm_id *id = new_id(active, RDMA_PS_IB);

	MUST(rdma_bind_addr(id, ip_address("0.0.0.0", 0)));
	drop_id(id);
}

static struct rdma_conn_param with_data(uint8_t size)
{
	return (struct rdma_conn_param){ .private_data = pattern, .private_data_len = size };
}

static struct saved_event take_request(struct rdma_conn_param *param)
{
	struct saved_event request;

	MUST(rdma_connect(client, param));
	request = await_event(passive, RDMA_CM_EVENT_CONNECT_REQUEST);
	server = request.event.id;
	add_qp(server);
	return request;
}

static void establish(void)
{
	take_request(NULL);
	MUST(rdma_accept(server, NULL));
	await_event(active, RDMA_CM_EVENT_ESTABLISHED);
	await_event(passive, RDMA_CM_EVENT_ESTABLISHED);
}

static struct ibv_qp_attr query(const struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	MUST(ibv_query_qp(id->qp, &attr, IBV_QP_STATE, &init));
	return attr;
}

static void assert_data(const struct saved_event *saved, uint8_t size)
{
	assert_int_equal(saved->event.param.conn.private_data_len, size);
	assert_memory_equal(saved->data, pattern, size);
}

static int set_flag(struct rdma_cm_id *id, int name, int value)
{
	return rdma_set_option(id, RDMA_OPTION_ID, name, &value, sizeof(value));
}

TEST(parameters_reach_the_other_side_and_its_qp)
{
	struct rdma_conn_param asked = { pattern, MAX_REQ_DATA, 3, 5, 1, 4, 2, 0, 0 };
	struct rdma_conn_param given = { pattern, MAX_REP_DATA, 4, 2, 0, 0, 6, 0, 0 };
	struct saved_event request = take_request(&asked), reply;

	assert_data(&request, MAX_REQ_DATA);
	assert_ptr_equal(request.event.listen_id, listener);
	assert_int_equal(request.event.param.conn.responder_resources, 5);
	assert_int_equal(request.event.param.conn.initiator_depth, 3);
	assert_int_equal(request.event.param.conn.qp_num, client->qp->qp_num);
	assert_int_equal(rdma_get_dst_port(server), rdma_get_src_port(client));

	MUST(rdma_accept(server, &given));
	reply = await_event(active, RDMA_CM_EVENT_ESTABLISHED);
	assert_data(&reply, MAX_REP_DATA);
	await_event(passive, RDMA_CM_EVENT_ESTABLISHED);
	assert_int_equal(query(client).max_rd_atomic, 4);
	assert_int_equal(query(client).max_dest_rd_atomic, 2);
	assert_int_equal(query(client).rnr_retry, 6);
	assert_int_equal(query(server).rnr_retry, 2);
	assert_int_equal(query(server).retry_cnt, 4);
	assert_int_equal(probe_peer(client), IBV_WC_SUCCESS);
	assert_int_equal(probe_peer(server), IBV_WC_SUCCESS);
}

TEST(too_much_private_data_is_refused)
{
	struct rdma_conn_param param = with_data(MAX_REQ_DATA + 1);

	assert_fails(rdma_connect(client, &param), EINVAL);
	take_request(NULL);
	assert_fails(rdma_reject(server, pattern, MAX_REJ_DATA + 1), EINVAL);
	param = with_data(MAX_REP_DATA + 1);
	assert_fails(rdma_accept(server, &param), EINVAL);
	await_event(active, RDMA_CM_EVENT_REJECTED);
}

TEST(a_rejection_carries_its_data)
{
	struct saved_event rejection;

	take_request(NULL);
	MUST(rdma_reject(server, pattern, MAX_REJ_DATA));
	rejection = await_event(active, RDMA_CM_EVENT_REJECTED);
	assert_int_equal(rejection.event.status, CONSUMER_REJECT);
	assert_data(&rejection, MAX_REJ_DATA);
}

TEST(disconnection_goes_in_the_kernels_order)
{
	establish();
	MUST(rdma_disconnect(client));
	await_event(passive, RDMA_CM_EVENT_DISCONNECTED);
	assert_false(is_readable(active));
	MUST(rdma_disconnect(server));
	assert_int_equal(await_event(active, RDMA_CM_EVENT_DISCONNECTED).event.status, 0);
	await_event(active, RDMA_CM_EVENT_TIMEWAIT_EXIT);
	await_event(passive, RDMA_CM_EVENT_TIMEWAIT_EXIT);
}

TEST(a_destroyed_listener_rejects_what_it_has_not_taken)
{
	MUST(rdma_connect(client, NULL));
	assert_true(becomes_readable(passive));
	drop(&listener);
	assert_false(is_readable(passive));
	assert_int_equal(await_event(active, RDMA_CM_EVENT_REJECTED).event.status, CONSUMER_REJECT);
}

TEST(a_client_waits_briefly_for_a_listener_to_return)
{
	establish();
	end_pair();
	client = new_id(active, RDMA_PS_TCP);
	resolve(client, HERE);
	add_qp(client);
	MUST(rdma_connect(client, NULL));
	listener = listen_at(passive, RDMA_PS_TCP, HERE, 0);
	server = await_event(passive, RDMA_CM_EVENT_CONNECT_REQUEST).event.id;
}

TEST(a_withdrawn_request_cannot_be_accepted)
{
	take_request(NULL);
	drop(&client);
	await_earlier_calls();
	assert_fails(rdma_accept(server, NULL), EINVAL);
	assert_false(is_readable(passive));
}

TEST(an_acceptance_that_crosses_a_withdrawal_is_told_of_it)
{
	for (int round = 0; round < 100; round++) {
		take_request(NULL);
		drop(&client);
		if (!rdma_accept(server, NULL))
			await_event(passive, RDMA_CM_EVENT_REJECTED);
		end_pair();
		start_pair(RDMA_PS_TCP);
	}
}

/* The pause varies, so that the ID goes before, as and after its event comes. */
TEST(a_destroyed_id_leaves_its_channel_unreadable)
{
	for (int round = 0; round < 2000; round++) {
		struct rdma_cm_id *id = new_id(active, RDMA_PS_TCP);

		MUST(rdma_resolve_addr(id, NULL, HERE, RESOLVE_TIMEOUT_MS));
		for (int pause = 0; pause < round % 100; pause++)
			is_readable(passive);
		drop_id(id);
		assert_false(is_readable(active));
	}
	await_earlier_calls();
	assert_false(is_readable(active));
}

/* Debian 12's librdmacm has neither call, so these are the commands that later ones write. */
static int write_command(uint32_t code, const void *body, uint16_t size, uint16_t out)
{
	struct {
		uint32_t code;
		uint16_t in, out;
		uint8_t body[512];
	} command = { code, size, out, {} };

	memcpy(command.body, body, size);
	return write(passive->fd, &command, sizeof(command)) < 0;
}

TEST(a_program_may_write_its_own_event)
{
	enum {
		CREATE_ID = 0,
		GET_EVENT = 12,
		RESOLVE_IB_SERVICE = 23,
		WRITE_CM_EVENT = 24,
		USER = 18
	};
	const uint64_t uid = 7, argument = 0x1122334455667788;
	struct {
		uint32_t id, reserved, event, status;
		uint64_t argument;
	} written = { .event = USER, .status = 5, .argument = argument };
	const uint64_t create[] = { uid, (uintptr_t)&written.id, RDMA_PS_TCP };
	uint32_t event[128] = {};
	const uint64_t get = (uintptr_t)event;

	MUST(write_command(CREATE_ID, create, sizeof(create), sizeof(written.id)));
	MUST(write_command(WRITE_CM_EVENT, &written, sizeof(written), 0));
	assert_true(is_readable(passive));
	MUST(write_command(GET_EVENT, &get, sizeof(get), sizeof(event)));
	assert_false(is_readable(passive));
	assert_memory_equal(event, &uid, sizeof(uid));
	assert_memory_equal(event + 2, ((uint32_t[]){ written.id, USER, 5 }), 3 * sizeof(*event));
	assert_memory_equal(event + 5, &argument, sizeof(argument));

	written.event = RDMA_CM_EVENT_ESTABLISHED;
	assert_fails(write_command(WRITE_CM_EVENT, &written, sizeof(written), 0), EINVAL);
	assert_fails(write_command(RESOLVE_IB_SERVICE, &written, sizeof(written), 0), EOPNOTSUPP);
}

TEST(closing_a_channel_frees_its_ports)
{
	struct rdma_event_channel *channel = open_channel();
	static struct rdma_cm_id *volatile abandoned;

	drop(&listener);
	abandoned = listen_at(channel, RDMA_PS_TCP, HERE, 0);
	assert_non_null(abandoned);
	rdma_destroy_event_channel(channel);
	listener = listen_at(passive, RDMA_PS_TCP, HERE, 0);
	establish();
}

TEST(data_may_stand_in_for_the_rtu)
{
	take_request(NULL);
	MUST(rdma_accept(server, NULL));
	MUST(rdma_notify(server, IBV_EVENT_COMM_EST));
	await_event(passive, RDMA_CM_EVENT_ESTABLISHED);
	assert_fails(rdma_notify(server, IBV_EVENT_COMM_EST), EISCONN);
	await_event(active, RDMA_CM_EVENT_ESTABLISHED);
	assert_false(is_readable(passive));
}

TEST(a_qp_may_be_managed_by_the_program)
{
	struct rdma_conn_param param = { .qp_num = client->qp->qp_num };
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR };
	int mask;

	rdma_destroy_qp(client);
	take_request(&param);
	assert_fails(rdma_init_qp_attr(client, &attr, &mask), EINVAL);
	MUST(rdma_accept(server, NULL));
	await_event(active, RDMA_CM_EVENT_CONNECT_RESPONSE);
	MUST(rdma_init_qp_attr(client, &attr, &mask));
	assert_int_equal(attr.dest_qp_num, server->qp->qp_num);
	assert_int_equal(attr.rq_psn, query(server).sq_psn);
	assert_false(is_readable(passive));
	MUST(rdma_establish(client));
	await_event(passive, RDMA_CM_EVENT_ESTABLISHED);
}

TEST(migration_takes_pending_events_along)
{
	MUST(rdma_connect(client, NULL));
	MUST(rdma_migrate_id(listener, active));
	assert_false(is_readable(passive));
	server = await_event(active, RDMA_CM_EVENT_CONNECT_REQUEST).event.id;
	assert_ptr_equal(server->channel, active);
	MUST(rdma_reject(server, NULL, 0));
	await_event(active, RDMA_CM_EVENT_REJECTED);
}

TEST(a_channel_need_not_block)
{
	struct rdma_cm_event *event;

	MUST(fcntl(passive->fd, F_SETFL, O_NONBLOCK));
	assert_fails(rdma_get_cm_event(passive, &event), EAGAIN);
	take_request(NULL);
	assert_fails(rdma_get_cm_event(passive, &event), EAGAIN);
}

/* librdmacm leaks the event that a cancelled thread was waiting for. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:rdma_get_cm_event";
}

__attribute__((visibility("default"))) const char *__lsan_default_options(void);
const char *__lsan_default_options(void)
{
	return "print_suppressions=0";
}

static void *wait_for_ever(void *channel)
{
	next_event(channel);
	return NULL;
}

TEST(a_cancelled_wait_leaves_the_channel_usable)
{
	pthread_t waiter;
	void *result;

	MUST(pthread_create(&waiter, NULL, wait_for_ever, passive));
	MUST(pthread_cancel(waiter));
	MUST(pthread_join(waiter, &result));
	assert_ptr_equal(result, PTHREAD_CANCELED);
	establish();
}

static void *destroy(void *id)
{
	drop_id(id);
	return NULL;
}

/* As at the end of rping. The wait has a limit, which a busy machine may pass in some rounds.
 */
TEST(a_destroyed_ids_event_is_left_to_the_thread_that_fetches_events)
{
	int fetched = 0;

	MUST(fcntl(active->fd, F_SETFL, O_NONBLOCK));
	for (int round = 0; round < 20; round++) {
		struct rdma_cm_id *id = new_id(active, RDMA_PS_TCP);
		struct rdma_cm_event *event;
		pthread_t destroyer;

		MUST(rdma_resolve_addr(id, NULL, HERE, RESOLVE_TIMEOUT_MS));
		assert_true(becomes_readable(active));
		MUST(pthread_create(&destroyer, NULL, destroy, id));
		usleep(3000);
		/* In the last round nobody comes for it. */
		if (round < 19 && !rdma_get_cm_event(active, &event)) {
			rdma_ack_cm_event(event);
			fetched++;
		}
		MUST(pthread_join(destroyer, NULL));
		assert_false(is_readable(active));
	}
	assert_in_range(fetched, 5, 19);
}

TEST(a_forked_child_shares_the_channel)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(rdma_connect(client, NULL));
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	server = await_event(passive, RDMA_CM_EVENT_CONNECT_REQUEST).event.id;
}

TEST(options_reach_both_qps)
{
	uint8_t tos = 0x60, timeout = 11;

	drop(&client);
	client = new_id(active, RDMA_PS_TCP);
	MUST(rdma_set_option(client, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, 1));
	MUST(rdma_set_option(client, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1));
	assert_fails(set_flag(client, RDMA_OPTION_ID_TOS, 0), EINVAL);
	assert_fails(set_flag(client, 99, 0), ENOSYS);
	resolve(client, HERE);
	add_qp(client);
	establish();
	assert_int_equal(query(client).timeout, timeout);
	assert_in_range(query(server).timeout, timeout, timeout + 2); /* Linux adds the ACK delay */
	assert_int_equal(query(client).ah_attr.grh.traffic_class, tos);
	assert_int_equal(query(server).ah_attr.grh.traffic_class, tos);
}

TEST(a_port_has_one_owner_in_each_space)
{
	server = new_id(passive, RDMA_PS_TCP);
	assert_fails(rdma_bind_addr(server, HERE), EADDRINUSE);
	assert_fails(rdma_bind_addr(server, ip_address("0.0.0.0", PORT)), EADDRNOTAVAIL);
	assert_fails(rdma_bind_addr(server, ip_address("192.0.2.77", 0)), EADDRNOTAVAIL);
	drop_id(listen_at(passive, RDMA_PS_UDP, HERE, 0));
	drop(&listener);
	MUST(rdma_bind_addr(server, HERE));
	assert_null(server->verbs);
}

TEST(a_port_may_be_shared_until_somebody_listens)
{
	end_pair();
	listener = new_id(passive, RDMA_PS_TCP);
	server = new_id(passive, RDMA_PS_TCP);
	MUST(set_flag(listener, RDMA_OPTION_ID_REUSEADDR, 1) || rdma_bind_addr(listener, HERE));
	MUST(set_flag(server, RDMA_OPTION_ID_REUSEADDR, 1) || rdma_bind_addr(server, HERE));
	assert_fails(rdma_listen(listener, 0), EADDRINUSE);
	drop(&server);
	MUST(rdma_listen(listener, 0));
}

/* Connects from a new client to the listener's port at `address`. */
static bool reaches_listener(const char *address)
{
	drop(&server);
	drop(&client);
	client = new_id(active, RDMA_PS_TCP);
	resolve(client, ip_address(address, listener ? ntohs(rdma_get_src_port(listener)) : PORT));
	add_qp(client);
	MUST(rdma_connect(client, NULL));
	await_earlier_calls();
	if (is_readable(passive)) {
		server = await_event(passive, RDMA_CM_EVENT_CONNECT_REQUEST).event.id;
		return true;
	}
	assert_int_equal(await_event(active, RDMA_CM_EVENT_REJECTED).event.status, NOBODY_LISTENS);
	return false;
}

TEST(a_listener_hears_only_its_own_addresses)
{
	assert_true(reaches_listener("0.0.0.0"));
	assert_false(reaches_listener("127.0.1.1"));
	assert_false(reaches_listener("::1"));

	drop(&listener);
	assert_false(reaches_listener("127.0.0.1"));
	listener = listen_at(passive, RDMA_PS_TCP, ip_address("::", 0), 0);
	assert_null(listener->verbs);
	assert_true(reaches_listener("::1"));
	assert_true(reaches_listener("127.0.1.1"));
	assert_int_equal(rdma_get_local_addr(server)->sa_family, AF_INET);

	drop(&listener);
	listener = new_id(passive, RDMA_PS_TCP);
	MUST(set_flag(listener, RDMA_OPTION_ID_AFONLY, 1));
	MUST(rdma_bind_addr(listener, ip_address("::", 0)) || rdma_listen(listener, 0));
	assert_true(reaches_listener("::1"));
	assert_false(reaches_listener("127.0.0.1"));
}

TEST(the_udp_space_resolves_a_datagram_qp)
{
	struct rdma_conn_param asked = with_data(180), given = with_data(136);
	struct saved_event saved;

	end_pair();
	start_pair(RDMA_PS_UDP);
	saved = take_request(&asked);
	assert_data(&saved, 180);
	MUST(rdma_accept(server, &given));
	saved = await_event(active, RDMA_CM_EVENT_ESTABLISHED);
	assert_data(&saved, 136);
	assert_int_equal(saved.event.param.ud.qp_num, server->qp->qp_num);
	assert_int_equal(saved.event.param.ud.qkey, RDMA_UDP_QKEY);
	assert_true(saved.event.param.ud.ah_attr.is_global);
}

TEST(the_ipoib_space_resolves_one_too)
{
	end_pair();
	start_pair(RDMA_PS_IPOIB);
	take_request(NULL);
	MUST(rdma_accept(server, NULL));
	assert_int_equal(await_event(active, RDMA_CM_EVENT_ESTABLISHED).event.param.ud.qp_num,
			 server->qp->qp_num);
}

/* rdma_create_ep() is the only way to name a QP type, and its IDs start synchronous. */
TEST(the_ib_space_connects_uc_qps)
{
	struct rdma_addrinfo ends = {
		.ai_flags = RAI_PASSIVE,
		.ai_qp_type = IBV_QPT_UC,
		.ai_port_space = RDMA_PS_IB,
		.ai_src_addr = HERE,
		.ai_src_len = sizeof(struct sockaddr_in),
	};

	end_pair();
	MUST(rdma_create_ep(&listener, &ends, NULL, NULL) || rdma_listen(listener, 0));
	ends.ai_flags = 0;
	ends.ai_dst_addr = ends.ai_src_addr;
	ends.ai_dst_len = ends.ai_src_len;
	ends.ai_src_addr = NULL;
	ends.ai_src_len = 0;
	MUST(rdma_create_ep(&client, &ends, NULL, NULL));
	MUST(rdma_migrate_id(listener, passive) || rdma_migrate_id(client, active));
	add_qp(client);
	establish();
	assert_int_equal(server->qp->qp_type, IBV_QPT_UC);
	assert_int_equal(query(server).dest_qp_num, client->qp->qp_num);
	assert_int_equal(query(client).qp_state, IBV_QPS_RTS);
}

TEST(an_unserved_udp_port_is_unreachable)
{
	end_pair();
	start_pair(RDMA_PS_UDP);
	drop(&listener);
	MUST(rdma_connect(client, NULL));
	assert_int_equal(await_event(active, RDMA_CM_EVENT_UNREACHABLE).event.status, 1);
}

TEST(leaving_a_group_withdraws_its_event)
{
	server = new_id(passive, RDMA_PS_UDP);
	MUST(rdma_bind_addr(server, HERE));
	MUST(rdma_join_multicast(server, ip_address("239.0.0.1", 0), NULL));
	assert_true(becomes_readable(passive));
	MUST(rdma_leave_multicast(server, ip_address("239.0.0.1", 0)));
	assert_false(is_readable(passive));
}

TEST(a_unicast_address_is_no_group)
{
	server = new_id(passive, RDMA_PS_UDP);
	MUST(rdma_bind_addr(server, HERE));
	assert_fails(rdma_join_multicast(server, HERE, NULL), EINVAL);
}

TEST(steps_out_of_order_are_refused)
{
	assert_fails(rdma_notify(client, IBV_EVENT_COMM_EST), EINVAL);
	assert_fails(rdma_reject(client, NULL, 0), EINVAL);
	assert_fails(rdma_listen(client, 0), EINVAL);
	assert_fails(rdma_resolve_route(client, 0), EINVAL);
	assert_fails(rdma_resolve_addr(listener, NULL, HERE, 0), EINVAL);
	establish();
	assert_fails(rdma_connect(client, NULL), EINVAL);
}

#define WITH_PAIR(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		WITH_PAIR(parameters_reach_the_other_side_and_its_qp),
		WITH_PAIR(too_much_private_data_is_refused),
		WITH_PAIR(a_rejection_carries_its_data),
		WITH_PAIR(disconnection_goes_in_the_kernels_order),
		WITH_PAIR(a_destroyed_listener_rejects_what_it_has_not_taken),
		WITH_PAIR(a_qp_may_be_managed_by_the_program),
		WITH_PAIR(a_channel_need_not_block),
		WITH_PAIR(a_cancelled_wait_leaves_the_channel_usable),
		WITH_PAIR(options_reach_both_qps),
		WITH_PAIR(a_port_may_be_shared_until_somebody_listens),
		WITH_PAIR(the_udp_space_resolves_a_datagram_qp),
		WITH_PAIR(the_ib_space_connects_uc_qps),
		WITH_PAIR(an_unserved_udp_port_is_unreachable),
		WITH_PAIR(leaving_a_group_withdraws_its_event),
		WITH_PAIR(steps_out_of_order_are_refused),
	};
	/*
	 * These need loopback, or each step to have taken effect when its call returns. Linux also
	 * refuses a forked child's commands, and the IPoIB port space on Ethernet, and it joins
	 * any address.
	 */
	const struct CMUnitTest tests_of_stpd[] = {
		WITH_PAIR(a_client_waits_briefly_for_a_listener_to_return),
		WITH_PAIR(a_withdrawn_request_cannot_be_accepted),
		WITH_PAIR(an_acceptance_that_crosses_a_withdrawal_is_told_of_it),
		WITH_PAIR(a_destroyed_id_leaves_its_channel_unreadable),
		WITH_PAIR(a_program_may_write_its_own_event),
		WITH_PAIR(closing_a_channel_frees_its_ports),
		WITH_PAIR(data_may_stand_in_for_the_rtu),
		WITH_PAIR(migration_takes_pending_events_along),
		WITH_PAIR(a_destroyed_ids_event_is_left_to_the_thread_that_fetches_events),
		WITH_PAIR(a_forked_child_shares_the_channel),
		WITH_PAIR(the_ipoib_space_resolves_one_too),
		WITH_PAIR(a_unicast_address_is_no_group),
		WITH_PAIR(a_port_has_one_owner_in_each_space),
		WITH_PAIR(a_listener_hears_only_its_own_addresses),
	};

	if (argc > 1)
		own_address = argv[1];
	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = i + 1;
	return cmocka_run_group_tests(tests, NULL, NULL) ||
	       (argc == 1 && cmocka_run_group_tests(tests_of_stpd, NULL, NULL));
}
