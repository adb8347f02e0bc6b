// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "liveness.h"

/* An ACK may be held back for a moment, and the first Pong may pass it meanwhile. */
#define PONGS 2

static bool send_serial(struct stp_engine *engine, struct stp_link *link, u8 opcode, u32 serial)
{
	const struct stp_packet packet = { .traits = STP_IS_FOR_LINK,
					   .opcode = opcode,
					   .psn = serial };

	if (!link->ops->room(link).packets)
		return false;
	link->ops->send(&(struct stp_route){ .link = link }, NULL, &packet, 1);
	stp_count(engine, STP_CTR_PINGS, 1);
	return true;
}

bool stp_liveness_should_wait(struct stp_qp *qp, struct stp_overdue *overdue)
{
	struct stp_link *link = qp->route.link;
	struct stp_pings *pings = &link->pings;
	u32 serial = pings->sent + 1 ? pings->sent + 1 : 1;

	if (!stp_liveness_is_known(link) || link->ops->is_silent(link))
		return false;
	if (overdue->ping && !stp_before(pings->answered, overdue->ping)) {
		overdue->ping = 0;
		overdue->looks = 0;
		if (++overdue->pongs >= PONGS)
			return false;
	}
	if (!overdue->ping && send_serial(qp->engine, link, STP_OP_PING, serial)) {
		pings->sent = serial;
		overdue->ping = serial;
	}
	return true;
}

static void take_packet(struct stp_engine *engine, const struct stp_packet *packet)
{
	struct stp_link *link = packet->origin->link;
	u32 serial;

	if (!link) {
		/* A sender on this host can see for itself that there is no way back. */
		stp_count(engine, STP_CTR_RX_UNEXPECTED, !packet->origin->peer);
	} else if (packet->opcode == STP_OP_PING) {
		link->pings.received = packet->psn;
		/* A new process at the other end may use the serial that the old one used last. */
		if (link->pings.queued == packet->psn && !stp_list_linked(&link->pings.node))
			link->pings.queued--;
		stp_link_want_flush(engine, link);
	} else {
		serial = stp_psn_expand(packet->psn, link->pings.sent);
		if (packet->opcode != STP_OP_PONG || stp_before(link->pings.sent, serial))
			stp_count(engine, STP_CTR_RX_UNEXPECTED, 1);
		else if (stp_before(link->pings.answered, serial))
			link->pings.answered = serial;
	}
}

void stp_liveness_receive(struct stp_engine *engine, struct stp_batch batch)
{
	for (u32 i = 0; i < batch.count; i++)
		take_packet(engine, &batch.packets[i]);
}

void stp_liveness_queue_answer(struct stp_engine *engine, struct stp_link *link)
{
	if (stp_list_linked(&link->pings.node))
		return;
	link->pings.queued = link->pings.received;
	stp_list_append(&link->blocked_qps, &link->pings.node);
	stp_link_wake(engine, link);
}

bool stp_liveness_answer(struct stp_engine *engine, struct stp_link *link)
{
	if (!send_serial(engine, link, STP_OP_PONG, link->pings.queued))
		return false;
	stp_list_remove(&link->pings.node);
	if (stp_list_empty(&link->blocked_qps))
		stp_list_remove(&link->blocked_node);
	stp_link_want_flush(engine, link);
	return true;
}

void stp_liveness_lose_link(struct stp_engine *engine, const struct stp_link *link)
{
	struct stp_qp *qp;

	stp_engine_for_each_qp(engine, qp) {
		struct stp_requester *r = &qp->requester;

		if (qp->route.link != link || qp->type != STP_QP_RC ||
		    qp->sq.done == qp->sq.started)
			continue;
		r->deadline = stp_min(r->deadline, engine->now + STP_GONE_TIMEOUT);
		stp_qp_wake_at(qp, r->deadline);
	}
}
