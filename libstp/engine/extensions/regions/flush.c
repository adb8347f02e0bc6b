// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "flush.h"

#include "libstp/engine/verbs/access.h"
#include "libstp/engine/transport/replies.h"

static enum stp_verdict start_sync(struct stp_qp *qp, struct stp_named *named, u64 offset,
				   u64 length)
{
	struct stp_sync sync = { offset, length, ++qp->engine->syncs, qp->qpn };

	if (named->has_failed)
		return STP_NOT_DURABLE;
	if (!named->ops->sync(named, &sync))
		return STP_TRY_AGAIN;
	qp->responder.sync_ticket = sync.ticket;
	return STP_PENDING;
}

enum stp_verdict stp_flush_begin(struct stp_qp *qp, const struct stp_packet *packet)
{
	const struct stp_key *entry = stp_key_find(&qp->engine->keys, packet->rkey);
	u32 type = packet->immediate & STP_FETH_TYPE_MASK;
	u32 scope = packet->immediate & STP_FETH_SCOPE_MASK;
	u32 access = type * STP_ACCESS_FLUSH_GLOBAL;
	u64 address = packet->address, length = packet->message_length;
	enum stp_verdict verdict;
	u64 host_address;

	if (!type || access & ~STP_ACCESS_FLUSH || scope > STP_FETH_WHOLE_REGION)
		return STP_MALFORMED;
	/* Before Linux 6.2, and in older librdmacm, nothing gives a QP the rights to flush. */
	verdict = stp_remote_check(qp, STP_ACCESS_REMOTE_CHANGE | access, packet->rkey);
	if (verdict)
		return verdict;
	if (stp_key_check(qp, qp->pd, access, entry))
		return STP_FORBIDDEN;
	if (scope == STP_FETH_WHOLE_REGION) {
		address = entry->region.iova;
		length = entry->region.length;
	}
	if (!stp_region_locate(&entry->region, address, length, &host_address) ||
	    !stp_key_avoids_holes(entry, host_address, length))
		return STP_FORBIDDEN;
	if (type & STP_FETH_PERSISTENT)
		return start_sync(qp, entry->named, address - entry->region.iova, length);
	stp_full_barrier();
	return STP_ACCEPTED;
}

void stp_flush_finish(struct stp_engine *engine, struct stp_named *named,
		      const struct stp_sync *sync, bool succeeded)
{
	struct stp_qp *qp = stp_engine_find_qp(engine, sync->qpn);

	named->has_failed |= !succeeded;
	stp_count(engine, named->has_failed ? STP_CTR_FAILED_FLUSHES : STP_CTR_DURABLE_FLUSHES, 1);
	if (!qp || qp->responder.sync_ticket != sync->ticket || qp->attr.state == STP_QP_ERR)
		return;
	qp->responder.sync_ticket = 0;
	stp_responder_conclude(qp, named->has_failed ? STP_NOT_DURABLE : stp_replies_confirm(qp), 1,
			       NULL);
	stp_qp_schedule(qp);
}
