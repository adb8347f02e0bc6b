// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link.h"

#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#define CQ_SIZE		 16
#define POLL_INTERVAL_US 20000

struct sockaddr *ip_address(const char *text, uint16_t port)
{
	static struct sockaddr_in6 address;
	struct addrinfo *found;

	if (getaddrinfo(text, NULL, &(struct addrinfo){ .ai_flags = AI_NUMERICHOST }, &found))
		errx(2, "not an IP address: %s", text);
	address = (struct sockaddr_in6){};
	memcpy(&address, found->ai_addr, found->ai_addrlen);
	address.sin6_port = htons(port);
	freeaddrinfo(found);
	return (struct sockaddr *)&address;
}

struct rdma_event_channel *open_channel(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();

	MUST(!channel);
	return channel;
}

struct rdma_cm_id *new_id(struct rdma_event_channel *channel, enum rdma_port_space space)
{
	struct rdma_cm_id *id;

	MUST(rdma_create_id(channel, &id, NULL, space));
	return id;
}

struct rdma_cm_id *listen_at(struct rdma_event_channel *channel, enum rdma_port_space space,
			     struct sockaddr *address, int backlog)
{
	struct rdma_cm_id *id = new_id(channel, space);

	MUST(rdma_bind_addr(id, address));
	MUST(rdma_listen(id, backlog));
	return id;
}

struct saved_event next_event(struct rdma_event_channel *channel)
{
	struct rdma_cm_event *event;
	struct saved_event saved = {};

	if (fcntl(channel->fd, F_GETFL) & O_NONBLOCK)
		poll(&(struct pollfd){ .fd = channel->fd, .events = POLLIN }, 1, -1);
	MUST(rdma_get_cm_event(channel, &event));
	saved.event = *event;
	if (event->param.conn.private_data_len)
		memcpy(saved.data, event->param.conn.private_data,
		       event->param.conn.private_data_len);
	rdma_ack_cm_event(event);
	return saved;
}

struct saved_event await_event(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct saved_event saved = next_event(channel);

	if (saved.event.event != type)
		errx(1, "got %s with status %d; expected %s", rdma_event_str(saved.event.event),
		     saved.event.status, rdma_event_str(type));
	return saved;
}

void resolve(struct rdma_cm_id *id, struct sockaddr *destination)
{
	MUST(rdma_resolve_addr(id, NULL, destination, RESOLVE_TIMEOUT_MS));
	await_event(id->channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	MUST(rdma_resolve_route(id, RESOLVE_TIMEOUT_MS));
	await_event(id->channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

void add_qp(struct rdma_cm_id *id)
{
	static struct ibv_cq *cq;
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1, 0 }, .qp_type = id->qp_type };

	if (!cq)
		cq = ibv_create_cq(id->verbs, CQ_SIZE, NULL, NULL, 0);
	MUST(!cq);
	attr.send_cq = cq;
	attr.recv_cq = cq;
	MUST(rdma_create_qp(id, NULL, &attr));
}

void drop_id(struct rdma_cm_id *id)
{
	if (id->qp)
		rdma_destroy_qp(id);
	MUST(rdma_destroy_id(id));
}

enum ibv_wc_status probe_peer(struct rdma_cm_id *id)
{
	struct ibv_send_wr *bad,
		write = { .opcode = IBV_WR_RDMA_WRITE, .send_flags = IBV_SEND_SIGNALED };
	struct ibv_wc completion;

	MUST(ibv_post_send(id->qp, &write, &bad));
	while (!ibv_poll_cq(id->qp->send_cq, 1, &completion))
		usleep(POLL_INTERVAL_US);
	return completion.status;
}
