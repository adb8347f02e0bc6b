// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ends.h"

void stp_long_free(struct stp_long_end *end, struct stp_long *transfer)
{
	struct stp_pager *pager = transfer->memory.pager;

	if (end->current == transfer)
		end->current = NULL;
	end->count--;
	stp_list_remove(&transfer->node);
	pager->ops->close(pager);
	stp_host_free(transfer);
}

void stp_long_wind(struct stp_qp *qp, struct stp_long_end *end)
{
	end->tick_at = qp->engine->now + STP_LONG_TICK;
	stp_qp_wake_at(qp, end->tick_at);
}

bool stp_long_tick(struct stp_qp *qp, struct stp_long_end *end)
{
	if (!stp_long_live(end) || !stp_qp_is_due(qp, end->tick_at))
		return false;
	end->silent_ticks++;
	stp_long_wind(qp, end);
	return true;
}

bool stp_long_is_deserted(struct stp_qp *qp, struct stp_long_end *end, u64 timeout)
{
	return end->silent_ticks * STP_LONG_TICK > timeout &&
	       !stp_liveness_should_wait(qp, &end->overdue);
}

struct stp_packet *stp_long_add(struct stp_qp *qp, const struct stp_long_end *end, u8 opcode,
				struct stp_piece piece)
{
	struct stp_packet *packet = stp_tx_add(qp, opcode, 0, piece);

	if (packet)
		packet->lth = (struct stp_long_header){
			.source_qpn = qp->qpn,
			.serial = end->serial,
			.round = end->round,
			.state = end->state,
		};
	return packet;
}
