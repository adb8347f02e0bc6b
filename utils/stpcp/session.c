// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "session.h"

#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define RESOLVE_MS 5000
#define PROBE_MS   1000 /* how often a peer that says nothing is checked for life */
#define REPORT_MS  10
#define MOST_CALLS 100 /* each but the first and last is lost to another sender */

/* Half a second, tried eight times: a machine that is busy with its disk may stall. */
#define ACK_TIMEOUT 17

/* These are the wr_ids too. */
enum request {
	TELLING = 1 << 0,
	HEARING = 1 << 1,
	PROBING = 1 << 2,
	MOVING = 1 << 3,
};

static bool fail(struct session *session, const char *problem)
{
	if (!session->is_broken)
		session->problem = problem;
	session->is_broken = true;
	return false;
}

/* For a call that gives zero, a positive errno, or -1 with errno set. */
static bool succeeds(struct session *session, int result)
{
	return !result || fail(session, strerror(result > 0 ? result : errno));
}

static const char *explain_event(enum rdma_cm_event_type type)
{
	switch (type) {
	case RDMA_CM_EVENT_REJECTED:
		return "nothing listens there, or it is too busy";
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
		return "no route leads there";
	case RDMA_CM_EVENT_UNREACHABLE:
		return "no STP device answers there";
	case RDMA_CM_EVENT_DISCONNECTED:
		return "the other end has gone";
	default:
		return rdma_event_str(type);
	}
}

static bool take_event(struct session *session, enum rdma_cm_event_type expected)
{
	struct rdma_cm_event *event;
	enum rdma_cm_event_type type;

	if (!succeeds(session, rdma_get_cm_event(session->events, &event)))
		return false;
	type = event->event;
	session->greeting = greeting_in(event);
	rdma_ack_cm_event(event);
	return type == expected || fail(session, explain_event(type));
}

static bool post_receive(struct session *session)
{
	struct ibv_sge sge = { (uintptr_t)session->incoming, sizeof(struct message),
			       session->mr->lkey };
	struct ibv_recv_wr *refused, wr = { .wr_id = HEARING, .sg_list = &sge, .num_sge = 1 };

	session->pending |= HEARING;
	return succeeds(session, ibv_post_recv(session->id->qp, &wr, &refused));
}

/* A probe is an empty WRITE, which the peer's device answers by itself. */
static bool post_send(struct session *session, enum request request)
{
	struct ibv_sge sge = { (uintptr_t)session->outgoing, sizeof(struct message),
			       session->mr->lkey };
	struct ibv_send_wr *refused, wr = {
		.wr_id = request,
		.sg_list = &sge,
		.num_sge = request == TELLING,
		.opcode = request == TELLING ? IBV_WR_SEND : IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
	};

	session->pending |= request;
	return succeeds(session, ibv_post_send(session->id->qp, &wr, &refused));
}

static bool create_queues(struct session *session)
{
	struct ibv_context *context = session->id->verbs;
	struct ibv_qp_init_attr attr = { .cap = { 4, 1, 1, 1 }, .qp_type = IBV_QPT_RC };

	session->pd = ibv_alloc_pd(context);
	session->channel = session->pd ? ibv_create_comp_channel(context) : NULL;
	session->cq =
		session->channel ? ibv_create_cq(context, 8, NULL, session->channel, 0) : NULL;
	session->incoming = session->cq ? calloc(2, sizeof(struct message)) : NULL;
	if (!session->incoming)
		return succeeds(session, -1);
	session->outgoing = session->incoming + 1;
	session->mr = ibv_reg_mr(session->pd, session->incoming, 2 * sizeof(struct message),
				 IBV_ACCESS_LOCAL_WRITE);
	attr.send_cq = session->cq;
	attr.recv_cq = session->cq;
	return succeeds(session,
			session->mr ? rdma_create_qp(session->id, session->pd, &attr) : -1);
}

static bool prepare(struct session *session)
{
	struct stpdv_device_attr device;
	uint8_t timeout = ACK_TIMEOUT;

	if (stpdv_query_device(session->id->verbs, &device, sizeof(device)) ||
	    !(device.caps & STPDV_CAP_LONG_TRANSFERS))
		return fail(session, "the way there is not through an STP device");
	return succeeds(session,
			rdma_set_option(session->id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT,
					&timeout, sizeof(timeout))) &&
	       create_queues(session) && post_receive(session);
}

static bool open_events(struct session *session)
{
	session->events = rdma_create_event_channel();
	return session->events || fail(session, "there is no RDMA device");
}

static struct rdma_conn_param terms(const struct greeting *greeting)
{
	return (struct rdma_conn_param){ .private_data = greeting,
					 .private_data_len = sizeof(*greeting),
					 .retry_count = 7,
					 .rnr_retry_count = 7 };
}

static bool find_way(struct session *session, struct sockaddr *address)
{
	return open_events(session) &&
	       succeeds(session,
			rdma_create_id(session->events, &session->id, NULL, RDMA_PS_TCP)) &&
	       succeeds(session, rdma_resolve_addr(session->id, NULL, address, RESOLVE_MS)) &&
	       take_event(session, RDMA_CM_EVENT_ADDR_RESOLVED) &&
	       succeeds(session, rdma_resolve_route(session->id, RESOLVE_MS)) &&
	       take_event(session, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

static bool call(struct session *session, struct admission *admission)
{
	struct greeting request = admission_request(admission, session->id);
	struct rdma_conn_param ours = terms(&request);

	return prepare(session) && succeeds(session, rdma_connect(session->id, &ours)) &&
	       take_event(session, RDMA_CM_EVENT_ESTABLISHED);
}

bool session_connect(struct session *session, struct sockaddr *address, const char *token)
{
	struct admission admission = { .token = token };

	for (int calls = 1; !find_way(session, address) || !call(session, &admission); calls++) {
		if (session->greeting.type != GREETING_CHALLENGE || calls == MOST_CALLS)
			return false;
		session->problem = admission_take_challenge(&admission, &session->greeting);
		if (session->problem)
			return false;
		session_close(session);
		memset(session, 0, sizeof(*session));
	}
	return admission_is_welcome(&admission, &session->greeting) ||
	       fail(session, "the other end does not know the token, or is an older stpcp");
}

bool session_accept(struct session *session, struct rdma_cm_id *id, const struct greeting *welcome)
{
	struct rdma_conn_param ours = terms(welcome);

	session->id = id;
	return open_events(session) && succeeds(session, rdma_migrate_id(id, session->events)) &&
	       prepare(session) && succeeds(session, rdma_accept(id, &ours)) &&
	       take_event(session, RDMA_CM_EVENT_ESTABLISHED);
}

static void drop_qp(struct session *session)
{
	if (!session->id || !session->id->qp)
		return;
	rdma_disconnect(session->id);
	rdma_destroy_qp(session->id);
}

void session_close(struct session *session)
{
	drop_qp(session);
	if (session->mr)
		ibv_dereg_mr(session->mr);
	free(session->incoming);
	if (session->cq)
		ibv_destroy_cq(session->cq);
	if (session->channel)
		ibv_destroy_comp_channel(session->channel);
	if (session->pd)
		ibv_dealloc_pd(session->pd);
	if (session->id)
		rdma_destroy_id(session->id);
	if (session->events)
		rdma_destroy_event_channel(session->events);
}

static const char *explain_status(enum ibv_wc_status status)
{
	switch (status) {
	case IBV_WC_LOC_PROT_ERR:
		return "the file has shrunk, or its disk is full or failing";
	case IBV_WC_REM_OP_ERR:
		return "at the other end the file has shrunk, or its disk is full or failing";
	case IBV_WC_WR_FLUSH_ERR:
		return explain_event(RDMA_CM_EVENT_DISCONNECTED);
	case IBV_WC_RETRY_EXC_ERR:
		return "the other end has stopped answering";
	case IBV_WC_RESP_TIMEOUT_ERR:
		return "the other end has stopped, or has no scheduled transfer";
	default:
		return ibv_wc_status_str(status);
	}
}

static void take_completions(struct session *session)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(session->cq, 1, &wc) == 1) {
		if (wc.wr_id == MOVING)
			session->long_end = wc;
		else if (wc.status)
			fail(session, explain_status(wc.status));
		else if (wc.wr_id == HEARING)
			session->incoming_length = wc.byte_len;
		if (!wc.status || wc.wr_id == MOVING)
			session->pending &= ~wc.wr_id;
	}
}

/* Returns false on a timeout. */
static bool sleep_on(struct session *session, int milliseconds)
{
	struct pollfd files[] = { { .fd = session->channel->fd, .events = POLLIN },
				  { .fd = session->events->fd, .events = POLLIN } };
	int ready = poll(files, 2, milliseconds);
	struct ibv_cq *cq;
	void *context;

	if (files[0].revents &&
	    succeeds(session, ibv_get_cq_event(session->channel, &cq, &context)))
		ibv_ack_cq_events(cq, 1);
	if (files[1].revents && take_event(session, RDMA_CM_EVENT_DISCONNECTED))
		fail(session, explain_event(RDMA_CM_EVENT_DISCONNECTED));
	return ready;
}

/* Returns false if the request is still pending after so long, or the session has broken. */
static bool await_for(struct session *session, enum request request, int milliseconds)
{
	do {
		succeeds(session, ibv_req_notify_cq(session->cq, 0));
		take_completions(session);
	} while (session->pending & request && !session->is_broken &&
		 sleep_on(session, milliseconds));
	return !(session->pending & request);
}

static bool probe(struct session *session)
{
	return !session->is_broken && (session->pending & PROBING || post_send(session, PROBING));
}

static bool await(struct session *session, enum request request)
{
	while (!await_for(session, request, PROBE_MS))
		if (!probe(session))
			return false;
	return true;
}

/* Its own inverse. */
static void swap_bytes(struct message *message)
{
	message->mode = htobe32(message->mode);
	message->offset = htobe64(message->offset);
	message->length = htobe64(message->length);
}

bool session_tell(struct session *session, struct message message)
{
	if (session->is_broken || !await(session, TELLING))
		return false;
	memcpy(message.magic, MESSAGE_MAGIC, sizeof(message.magic));
	message.version = MESSAGE_VERSION;
	swap_bytes(&message);
	*session->outgoing = message;
	return post_send(session, TELLING);
}

bool session_hear(struct session *session, struct message *message)
{
	if (session->is_broken || !await(session, HEARING))
		return false;
	*message = *session->incoming;
	if (session->incoming_length != sizeof(*message) ||
	    memcmp(message->magic, MESSAGE_MAGIC, sizeof(message->magic)) != 0 ||
	    message->version != MESSAGE_VERSION || message->text[NAME_MAX])
		return fail(session, "the other end is not this version of stpcp");
	swap_bytes(message);
	return post_receive(session);
}

bool session_ask(struct session *session, struct message message)
{
	if (!session_tell(session, message) || !session_hear(session, &session->reply))
		return false;
	session->problem = session->reply.text;
	return session->reply.type == MESSAGE_AGREE;
}

/* Pages that have moved leave the mapping, so that the process stays small. */
static void watch(struct session *session, const struct extent *extent, char *mapping, size_t slack)
{
	size_t page = getpagesize(), dropped = 0;
	struct stpdv_long_progress progress;

	while (!await_for(session, MOVING, REPORT_MS) && !session->is_broken) {
		size_t done;

		if (stpdv_query_long(session->id->qp, MOVING, &progress, sizeof(progress)))
			continue;
		if (!(progress.flags & STPDV_LONG_BEGUN))
			probe(session);
		done = (slack + progress.moved) / page * page;
		madvise(mapping + dropped, done - dropped, MADV_DONTNEED);
		dropped = done;
		if (extent->report)
			extent->report(extent->context, extent->offset + progress.moved);
	}
}

static bool judge(struct session *session, const struct extent *extent, bool receives)
{
	const struct ibv_wc *wc = &session->long_end;

	if (session->is_broken)
		return false;
	session->problem = explain_status(wc->status);
	if (wc->status)
		return wc->status == IBV_WC_RETRY_EXC_ERR && fail(session, session->problem);
	if (receives && STPDV_LONG_LENGTH(wc->byte_len, wc->imm_data) != extent->length)
		return fail(session, "the other end sent less than it had announced");
	return true;
}

static bool move(struct session *session, const struct extent *extent, bool receives)
{
	size_t slack = extent->offset % getpagesize(), size = slack + extent->length;
	char *mapping = mmap(NULL, size, receives ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED,
			     extent->fd, (off_t)(extent->offset - slack));
	struct stpdv_long_wr wr = { .wr_id = MOVING,
				    .addr = (uintptr_t)mapping + slack,
				    .length = extent->length };

	if (mapping == MAP_FAILED)
		return succeeds(session, -1);
	madvise(mapping, size, MADV_SEQUENTIAL);
	session->pending |= MOVING;
	if (succeeds(session, (receives ? stpdv_post_long_recv : stpdv_post_long_send)(
				      session->id->qp, &wr, sizeof(wr))) &&
	    (!receives || session_tell(session, (struct message){ .type = MESSAGE_AGREE })))
		watch(session, extent, mapping, slack);
	/* The device must be done with the mapping before its addresses are used again. */
	if (session->pending & MOVING)
		drop_qp(session);
	munmap(mapping, size);
	return judge(session, extent, receives);
}

bool session_send_extent(struct session *session, const struct extent *extent)
{
	struct message message = { .type = MESSAGE_EXTENT,
				   .offset = extent->offset,
				   .length = extent->length };

	return session_ask(session, message) && move(session, extent, false);
}

bool session_receive_extent(struct session *session, const struct extent *extent)
{
	return move(session, extent, true);
}
