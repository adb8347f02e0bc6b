// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cq.h"

#include "engine.h"
#include "ring_memory.h"

static int create_ring(struct stp_ring *ring, u32 entries)
{
	if (!entries || entries > STP_MAX_CQE)
		return -EINVAL;
	return stp_ring_create(ring, entries, sizeof(struct stp_cqe));
}

int stp_cq_create(struct stp_engine *engine, u32 entries, u32 flags, u64 owner, struct stp_cq **cq)
{
	struct stp_ring ring;
	int error = engine->num_cqs == STP_MAX_CQS ? -ENOMEM : create_ring(&ring, entries);

	if (error)
		return error;
	*cq = stp_host_alloc(sizeof(**cq));
	if (!*cq) {
		stp_ring_destroy(&ring);
		return -ENOMEM;
	}
	**cq = (struct stp_cq){ .engine = engine, .ring = ring, .owner = owner, .flags = flags };
	engine->num_cqs++;
	return 0;
}

int stp_cq_destroy(struct stp_cq *cq)
{
	if (cq->users)
		return -EBUSY;
	cq->engine->num_cqs--;
	stp_ring_destroy(&cq->ring);
	stp_host_free(cq);
	return 0;
}

int stp_cq_resize(struct stp_cq *cq, u32 entries)
{
	struct stp_ring *old = &cq->ring;
	struct stp_ring ring;
	int error;

	stp_ring_refresh(old);
	if (entries < old->position - old->consumed)
		return -EINVAL;
	error = create_ring(&ring, entries);
	if (error)
		return error;
	for (u32 position = old->consumed; position != old->position; position++) {
		stp_cqe_fill(stp_ring_slot(&ring, ring.position), stp_ring_slot(old, position));
		stp_ring_publish(&ring);
	}
	stp_ring_destroy(old);
	*old = ring;
	return 0;
}

void stp_cq_arm(struct stp_cq *cq, bool solicited_only)
{
	u8 wanted = solicited_only ? STP_CQ_ARMED_SOLICITED : STP_CQ_ARMED;

	stp_write_once(&cq->arming, stp_max(stp_read_once(&cq->arming), wanted));
	stp_arming_barrier();
}

static bool overflow(struct stp_cq *cq)
{
	if (cq->overrun)
		return false;
	stp_count(cq->engine, STP_CTR_CQ_OVERRUNS, 1);
	if (cq->flags & STP_CQ_IGNORE_OVERRUN)
		return true;
	cq->overrun = true;
	stp_host_async_event(cq->engine, STP_EVENT_CQ_ERR, cq->owner);
	return false;
}

static bool disarm(struct stp_cq *cq, bool is_solicited)
{
	u8 arming = stp_read_once(&cq->arming);

	if (arming != STP_CQ_ARMED && !(arming && is_solicited))
		return false;
	stp_write_once(&cq->arming, STP_CQ_UNARMED);
	return true;
}

bool stp_cq_push(struct stp_cq *cq, const struct stp_cqe *cqe, bool solicited)
{
	struct stp_cqe *slot = stp_ring_reserve(&cq->ring);
	bool was_armed;

	if (unlikely(!slot || cq->overrun))
		return overflow(cq);
	stp_cqe_fill(slot, cqe);
	if (unlikely(cq->flags & STP_CQ_TIMESTAMPS))
		slot->timestamp = stp_host_timestamp(cq->engine);
	/* Before it can be seen, or we might undo an arming that is meant for the next. */
	was_armed = disarm(cq, solicited || cqe->status);
	stp_ring_publish(&cq->ring);
	cq->engine->completions++;

	/* Either we see the CQ armed, or whoever arms it sees this completion. */
	stp_arming_barrier();
	if (was_armed || disarm(cq, solicited || cqe->status))
		stp_host_completion_event(cq->engine, cq->owner);
	return true;
}
