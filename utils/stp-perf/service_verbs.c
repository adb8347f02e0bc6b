// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Each connection has a QP, a CQ and a channel. Only a send now and then is signalled. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "service.h"

#define SENDS_PER_SIGNAL 64

struct verbs_connection {
	struct connection common;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	uint32_t size;
	uint64_t sends;
	bool blocks;
	uint8_t bytes[];
};

static struct session session;

static void post_receive(struct verbs_connection *verbs)
{
	struct ibv_sge sge = { (uintptr_t)verbs->bytes, verbs->size, verbs->mr->lkey };
	struct ibv_recv_wr *bad, request = { .sg_list = &sge, .num_sge = 1 };

	must(ibv_post_recv(verbs->qp, &request, &bad), "ibv_post_recv");
}

static struct verbs_connection *create(void)
{
	const struct options *options = &session.options;
	struct ibv_pd *pd = session.control->pd;
	struct verbs_connection *verbs =
		must_have(calloc(1, sizeof(*verbs) + 2 * options->size), "calloc");
	struct ibv_comp_channel *channel =
		must_have(ibv_create_comp_channel(pd->context), "ibv_create_comp_channel");
	struct ibv_cq *cq = must_have(ibv_create_cq(pd->context, 4, NULL, channel, 0), "a CQ");
	struct ibv_qp_init_attr attr = { .send_cq = cq,
					 .recv_cq = cq,
					 .cap = { 2 * SENDS_PER_SIGNAL, 1, 1, 1, 0 },
					 .qp_type = IBV_QPT_RC };

	verbs->common =
		(struct connection){ .fd = channel->fd, .outgoing = verbs->bytes + options->size };
	verbs->qp = must_have(ibv_create_qp(pd, &attr), "ibv_create_qp");
	verbs->mr =
		must_have(ibv_reg_mr(pd, verbs->bytes, 2 * options->size, IBV_ACCESS_LOCAL_WRITE),
			  "ibv_reg_mr");
	verbs->size = options->size;
	verbs->blocks = !options->uses_epoll;
	must(fcntl(channel->fd, F_SETFL, verbs->blocks ? 0 : O_NONBLOCK), "fcntl");
	must(ibv_req_notify_cq(cq, 0), "ibv_req_notify_cq");
	return verbs;
}

static struct connection **open_all(const struct options *options, const char *server,
				    const char *port)
{
	struct connection **connections =
		must_have(calloc(options->num_qps, sizeof(void *)), "calloc");
	struct lane *lanes = must_have(calloc(options->num_qps, sizeof(*lanes)), "calloc");

	session.options = *options;
	session_connect(&session, server, port);
	for (uint32_t i = 0; i < options->num_qps; i++) {
		struct verbs_connection *verbs = create();

		connections[i] = &verbs->common;
		lanes[i].qp = verbs->qp;
	}
	session_start_lanes(&session, lanes, options->num_qps);
	for (uint32_t i = 0; i < options->num_qps; i++)
		post_receive((struct verbs_connection *)connections[i]);
	free(lanes);
	meet(&session);
	return connections;
}

static void send_message(struct connection *connection)
{
	struct verbs_connection *verbs = (struct verbs_connection *)connection;
	struct ibv_sge sge = { (uintptr_t)connection->outgoing, verbs->size, verbs->mr->lkey };
	struct ibv_send_wr *bad, request = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND };

	request.send_flags = ++verbs->sends % SENDS_PER_SIGNAL ? 0 : IBV_SEND_SIGNALED;
	must(ibv_post_send(verbs->qp, &request, &bad), "ibv_post_send");
}

/* Nothing more can come until we have sent, so the receive may be posted again at once. */
static bool take_completions(struct verbs_connection *verbs)
{
	struct ibv_wc completions[4];
	bool has_message = false;
	int count = ibv_poll_cq(verbs->qp->recv_cq, 4, completions);

	for (int i = 0; i < count; i++) {
		if (completions[i].status)
			errx(1, "a request failed: %s", ibv_wc_status_str(completions[i].status));
		has_message |= completions[i].opcode == IBV_WC_RECV;
	}
	if (has_message)
		post_receive(verbs);
	return has_message;
}

static const uint8_t *receive_message(struct connection *connection)
{
	struct verbs_connection *verbs = (struct verbs_connection *)connection;
	struct ibv_cq *cq = verbs->qp->recv_cq;
	void *unused;

	do {
		if (ibv_get_cq_event(cq->channel, &cq, &unused)) {
			must(errno != EAGAIN ? -1 : 0, "ibv_get_cq_event");
			return NULL;
		}
		ibv_ack_cq_events(cq, 1);
		must(ibv_req_notify_cq(cq, 0), "ibv_req_notify_cq");
		if (take_completions(verbs))
			return verbs->bytes;
	} while (verbs->blocks);
	return NULL;
}

static void close_all(struct connection *first, bool is_client)
{
	(void)first;
	(void)is_client;
	session_close(&session);
}

const struct transport verbs_transport = { open_all, send_message, receive_message, close_all };
