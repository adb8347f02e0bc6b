// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "write_grants.h"

#include "libstp/engine/verbs/qp.h"
#include "libstp/engine/transport/message.h"
#include "libstp/os/spans.h"

static bool names(const struct stp_write_grant *grant, const struct stp_packet *write)
{
	return grant->qpn == write->dest_qpn && grant->key == write->rkey;
}

void stp_write_grant_issue(struct stp_rx_ring *rx_ring, const struct stp_packet *write)
{
	struct stp_write_grant *grant =
		stp_write_grant_for(rx_ring->area, write->dest_qpn, write->rkey);
	u32 state = stp_load_acquire(&grant->lease.state);
	const struct stp_region *region;

	if (state & STP_LEASE_BUSY || (state && names(grant, write)) || rx_ring->copies_alone ||
	    !rx_ring->process->thread)
		return;
	region = stp_target_region(rx_ring->engine, write);
	if (!region || !__atomic_compare_exchange_n(&grant->lease.state, &state, 0, false,
						    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
		return;
	grant->qpn = write->dest_qpn;
	grant->key = write->rkey;
	grant->region = *region;
	stp_store_release(&grant->lease.state, STP_LEASE_VALID);
}

void stp_write_grants_revoke(struct stp_rx_ring *rx_ring, const struct stp_qp *qp, u32 key)
{
	for (u32 i = 0; rx_ring->area && i < STP_SHM_WRITE_GRANTS; i++) {
		struct stp_write_grant *grant = &rx_ring->area->grants[i];

		if (qp ? grant->qpn == qp->qpn : !key || grant->key == key)
			stp_lease_revoke(&grant->lease, rx_ring->process, grant->pieces,
					 STP_ARRAY_SIZE(grant->pieces));
	}
}

bool stp_has_backlog(struct stp_qp *qp)
{
	const struct stp_sq *sq = &qp->sq;
	struct stp_ring *completions = &qp->send_cq->ring;

	if (sq->done != sq->next || stp_ring_peek_at(&sq->ring, sq->next + 1))
		return true;
	if (!qp->signal_all && !(stp_sq_at(sq, sq->next - 1)->wqe.flags & STP_SEND_SIGNALED))
		return true;
	stp_ring_refresh(completions);
	return completions->consumed != completions->position;
}

static bool write_under(struct stp_write_grant *grant, struct stp_process *process,
			const struct stp_packet *write)
{
	u32 body = stp_body_length(write->length);
	struct stp_region region = grant->region;
	u64 target;
	struct iovec ours[STP_MAX_SGE];
	u32 count = stp_spans_slice(write->spans, write->num_spans, 0, write->length, ours);

	if (!names(grant, write) ||
	    !stp_region_locate(&region, write->address, write->length, &target))
		return false;
	/* The kernel fills the pieces in order, and skips one that is empty. */
	grant->pieces[0] = (struct iovec){ (void *)(uintptr_t)target, body };
	grant->pieces[1] =
		(struct iovec){ (void *)(uintptr_t)(target + body), write->length - body };
	/* Either we see a revocation now, or it empties the pieces after this. */
	stp_full_barrier();
	return stp_read_once(&grant->lease.state) & STP_LEASE_VALID &&
	       !stp_process_write(process, (struct stp_iovecs){ ours, count },
				  (struct stp_iovecs){ grant->pieces, 2 }, write->length);
}

bool stp_write_grant_use(struct stp_shm_area *area, struct stp_process *process,
			 const struct stp_packet *write)
{
	struct stp_write_grant *grant = stp_write_grant_for(area, write->dest_qpn, write->rkey);
	bool written;

	if (!process->thread || stp_read_once(&grant->lease.state) != STP_LEASE_VALID ||
	    !stp_lease_enter(&grant->lease, STP_LEASE_VALID))
		return false;
	written = write_under(grant, process, write);
	stp_lease_leave(&grant->lease);
	return written;
}
