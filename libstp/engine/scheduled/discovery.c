// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Agreeing on scheduled transfer. Each end sends Hellos to the other's QP1 until it sees its own
 * cookie come back. A foreign peer drops them, and the QP goes on speaking plain RoCEv2.
 */
#include "libstp/engine/wire/hello.h"
#include "scheduled.h"

#define FIRST_HELLO_DELAY (4 * STP_MSEC)
#define MAX_HELLOS	  9
#define LONGEST_HOLD	  (20 * STP_MSEC)
#define MIN_DATAGRAM	  (STP_DATA_HEADERS + STP_ICRC_SIZE + 256)
/* Four of these fill an offloaded send. */
#define MAX_DATAGRAM (STP_BURST_BYTES / 4 & ~3)

static void open_streams(struct stp_qp *qp)
{
	struct stp_scheduled *s = qp->scheduled;

	*s = (struct stp_scheduled){ .hello_at = STP_NEVER, .hold_until = STP_NEVER };
	s->incarnation = ++qp->engine->incarnations;
	s->terms.max_datagram = MIN_DATAGRAM;
	while (!s->terms.cookie)
		s->terms.cookie = stp_host_random(qp->engine);
	for (u32 stream = 0; stream < STP_NUM_STREAMS; stream++) {
		stp_inflow_init(&s->in[stream], qp, &s->terms, stream);
		stp_outflow_init(&s->out[stream], &s->terms, stream);
	}
	qp->lists_stale = true;
}

static void close_streams(struct stp_scheduled *s)
{
	/* Closing one may grant to a stream that waits, which must not be the other. */
	for (u32 stream = 0; stream < STP_NUM_STREAMS; stream++)
		stp_grant_forfeit(&s->in[stream].qp->engine->grants, &s->in[stream].grant);
	for (u32 stream = 0; stream < STP_NUM_STREAMS; stream++) {
		stp_inflow_free(&s->in[stream]);
		stp_outflow_free(&s->out[stream]);
	}
}

int stp_scheduled_create(struct stp_qp *qp)
{
	qp->scheduled = stp_host_alloc(sizeof(*qp->scheduled));
	if (!qp->scheduled)
		return -ENOMEM;
	open_streams(qp);
	return 0;
}

void stp_scheduled_destroy(struct stp_qp *qp)
{
	if (!qp->scheduled)
		return;
	close_streams(qp->scheduled);
	stp_host_free(qp->scheduled);
	qp->scheduled = NULL;
	qp->lists_stale = true;
}

/* A path MTU below the port's is the user's word that the path takes no more. */
static u32 own_max_datagram(const struct stp_qp *qp)
{
	u32 size = stp_min(qp->route.max_datagram, MAX_DATAGRAM);

	if (stp_qp_mtu(qp) < qp->route.port_mtu)
		size = stp_min(size, STP_DATA_HEADERS + STP_ICRC_SIZE + stp_qp_mtu(qp));
	return stp_max(size, MIN_DATAGRAM);
}

static void send_hello(struct stp_qp *qp)
{
	const struct stp_scheduled *s = qp->scheduled;
	struct stp_hello hello = {
		.flags = (s->agreed ? STP_HELLO_AGREED : 0) |
			 (qp->engine->config.data_crc ? STP_HELLO_DATA_CRC : 0),
		.source_qpn = qp->qpn,
		.dest_qpn = qp->attr.dest_qpn,
		.cookie = s->terms.cookie,
		.echo = s->terms.peer_cookie,
		.credit = s->in[STP_STREAM_REQUEST].grant.credit,
		.max_datagram = own_max_datagram(qp),
		.incarnation = s->incarnation,
	};

	stp_hello_send(qp->engine, &qp->attr.address, &hello, qp);
}

static void call_out(struct stp_qp *qp)
{
	struct stp_scheduled *s = qp->scheduled;

	send_hello(qp);
	s->hello_at = STP_NEVER;
	if (s->hellos + 1 < MAX_HELLOS)
		s->hello_at = qp->engine->now + (FIRST_HELLO_DELAY << s->hellos++);
	stp_qp_wake_at(qp, s->hello_at);
}

void stp_scheduled_start(struct stp_qp *qp)
{
	qp->scheduled->hellos = 0;
	call_out(qp);
}

void stp_scheduled_insist(struct stp_qp *qp)
{
	if (!qp->scheduled->agreed && qp->scheduled->hello_at == STP_NEVER)
		stp_scheduled_start(qp);
}

bool stp_scheduled_worth_waiting(struct stp_qp *qp)
{
	struct stp_scheduled *s = qp->scheduled;

	if (!s->agreed && !s->waited) {
		s->waited = true;
		s->hold_until = qp->engine->now + LONGEST_HOLD;
		stp_qp_wake_at(qp, s->hold_until);
		stp_scheduled_start(qp);
	}
	return s->hold_until != STP_NEVER;
}

void stp_scheduled_expire(struct stp_qp *qp)
{
	struct stp_scheduled *s = qp->scheduled;

	if (stp_qp_is_due(qp, s->hello_at))
		call_out(qp);
	if (stp_qp_is_due(qp, s->hold_until)) {
		s->hold_until = STP_NEVER;
		stp_qp_schedule(qp);
	}
	for (u32 stream = 0; stream < STP_NUM_STREAMS; stream++) {
		stp_inflow_expire(&s->in[stream]);
		stp_outflow_expire(qp, &s->out[stream]);
	}
}

void stp_scheduled_agree(struct stp_qp *qp)
{
	struct stp_scheduled *s = qp->scheduled;
	u32 state_size = STP_DATA_HEADERS + STP_CTS_SIZE + STP_ICRC_SIZE;

	s->agreed = true;
	s->hello_at = STP_NEVER;
	s->hold_until = STP_NEVER;
	for (u32 stream = 0; stream < STP_NUM_STREAMS; stream++) {
		stp_outflow_init(&s->out[stream], &s->terms, stream);
		s->in[stream].received.limit = stp_min(
			1 + (s->terms.max_datagram - state_size) / STP_RANGE_SIZE, STP_MAX_RANGES);
	}
	stp_count(qp->engine, STP_CTR_SCHEDULED_CONNECTIONS, 1);
	qp->lists_stale = true;
	stp_qp_schedule(qp);
}

static bool is_idle(const struct stp_scheduled *s)
{
	for (u32 stream = 0; stream < STP_NUM_STREAMS; stream++)
		if (s->in[stream].transfers.count || s->out[stream].transfers.count)
			return false;
	return true;
}

static void note_terms(struct stp_qp *qp, const struct stp_hello *hello)
{
	struct stp_scheduled *s = qp->scheduled;

	s->peer_incarnation = hello->incarnation;
	s->terms.peer_cookie = hello->cookie;
	s->terms.peer_credit = hello->credit;
	s->terms.max_datagram = stp_min(hello->max_datagram, own_max_datagram(qp));
	s->terms.data_crc = hello->flags & STP_HELLO_DATA_CRC || qp->engine->config.data_crc;
}

static bool take_hello(struct stp_qp *qp, const struct stp_hello *hello)
{
	struct stp_scheduled *s = qp->scheduled;

	if (s->agreed && hello->cookie != s->terms.peer_cookie) {
		/* The peer has been reset and connected to us again. */
		if (hello->incarnation <= s->peer_incarnation || !is_idle(s))
			return false;
		close_streams(s);
		open_streams(qp);
	}
	if (!s->agreed) {
		note_terms(qp, hello);
		if (hello->echo == s->terms.cookie)
			stp_scheduled_agree(qp);
	}
	if (!s->agreed && s->hello_at == STP_NEVER)
		stp_scheduled_start(qp);
	else if (!s->agreed || !(hello->flags & STP_HELLO_AGREED))
		send_hello(qp);
	return true;
}

void stp_engine_receive_hello(struct stp_engine *engine, const struct stp_origin *origin,
			      const u8 mad[STP_MAD_SIZE])
{
	struct stp_hello hello;
	struct stp_qp *qp;

	if (!stp_hello_parse(&hello, mad) || hello.max_datagram < MIN_DATAGRAM) {
		stp_count(engine, STP_CTR_RX_MALFORMED, 1);
		return;
	}
	/* The end that reaches RTR first calls a QP that is not ready, so this is no error. */
	qp = stp_engine_find_qp(engine, hello.dest_qpn);
	if (!qp || !qp->scheduled)
		return;
	if (hello.source_qpn != qp->attr.dest_qpn || !stp_qp_is_from_peer(qp, origin))
		stp_count(engine, STP_CTR_RX_WRONG_SOURCE, 1);
	else if (!take_hello(qp, &hello))
		stp_count(engine, STP_CTR_RX_UNEXPECTED, 1);
}
