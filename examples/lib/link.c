// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link.h"

#include <err.h>
#include <errno.h>
#include <stdio.h>

bool link_signal_all = true;

void must(int result, const char *what)
{
	if (result > 0)
		errno = result;
	if (result)
		err(1, "%s", what);
}

static struct rdma_cm_id *create_endpoint(const char *address, const char *port, int flags)
{
	struct rdma_addrinfo hints = { .ai_flags = flags, .ai_port_space = RDMA_PS_TCP };
	struct ibv_qp_init_attr attr = {
		.cap = { .max_send_wr = LINK_DEPTH,
			 .max_recv_wr = LINK_DEPTH,
			 .max_send_sge = 1,
			 .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = link_signal_all,
	};
	struct rdma_addrinfo *found;
	struct rdma_cm_id *id;

	if (rdma_getaddrinfo(address, port, &hints, &found))
		errx(1, "cannot find %s port %s", address, port);
	must(rdma_create_ep(&id, found, NULL, &attr), address);
	rdma_freeaddrinfo(found);
	return id;
}

struct rdma_cm_id *link_listen(const char *address, const char *port)
{
	struct rdma_cm_id *listener = create_endpoint(address, port, RAI_PASSIVE);

	must(rdma_listen(listener, LINK_DEPTH), "rdma_listen");
	puts("listening");
	fflush(stdout);
	return listener;
}

struct rdma_cm_id *link_from_client(struct rdma_cm_id *listener)
{
	struct rdma_cm_id *id;

	must(rdma_get_request(listener, &id), "rdma_get_request");
	return id;
}

struct rdma_cm_id *link_to_server(const char *address, const char *port)
{
	return create_endpoint(address, port, 0);
}

void link_close(struct rdma_cm_id *id)
{
	rdma_disconnect(id);
	rdma_destroy_ep(id);
}

static bool poll_once(struct ibv_cq *cq, struct ibv_wc *wc)
{
	int count = ibv_poll_cq(cq, 1, wc);

	if (count < 0)
		errx(1, "cannot poll a CQ");
	return count;
}

struct ibv_wc link_await(struct ibv_cq *cq)
{
	struct ibv_cq *woken;
	struct ibv_wc wc;
	void *context;

	while (!poll_once(cq, &wc)) {
		must(ibv_req_notify_cq(cq, 0), "ibv_req_notify_cq");
		if (poll_once(cq, &wc))
			break;
		must(ibv_get_cq_event(cq->channel, &woken, &context), "ibv_get_cq_event");
		ibv_ack_cq_events(woken, 1);
	}
	if (wc.status)
		errx(1, "a request failed: %s", ibv_wc_status_str(wc.status));
	return wc;
}
