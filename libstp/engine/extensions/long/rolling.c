// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "rolling.h"

#include "libstp/engine/verbs/qp.h"

#define LONGEST_PIN (2 * STP_SEC)

static u64 block_of(const struct stp_rolling *rolling, u64 offset)
{
	return (rolling->address + offset) >> rolling->block_shift;
}

static u32 rest_of_block(const struct stp_rolling *rolling, u64 offset)
{
	u32 size = 1U << rolling->block_shift;

	return size - ((rolling->address + offset) & (size - 1));
}

static int map(const struct stp_mapper *mapper, u64 offset, u32 length, struct stp_span *spans)
{
	const struct stp_rolling *rolling = stp_container_of(mapper, struct stp_rolling, mapper);
	int count = 0;

	if (unlikely(length &&
		     (offset < rolling->kept || length > stp_excess(rolling->ready, offset))))
		return -EACCES;
	while (length) {
		u32 size = stp_min(length, rest_of_block(rolling, offset));

		spans[count++] = (struct stp_span){
			.address = rolling->address + offset,
			.pages = rolling->pager->pages[block_of(rolling, offset) % STP_PAGER_SLOTS],
			.length = size,
		};
		offset += size;
		length -= size;
	}
	return count;
}

void stp_rolling_init(struct stp_rolling *rolling, struct stp_qp *qp, struct stp_pager *pager,
		      u64 address, u64 length, u32 window)
{
	*rolling = (struct stp_rolling){
		.buffer = { .sge = (const void *)&rolling->mapper, .access = STP_ACCESS_ON_DEMAND },
		.mapper = { map },
		.qp = qp,
		.pager = pager,
		.address = address,
		.length = length,
		.block_shift = __builtin_ctz(window / STP_PAGER_SLOTS),
	};
	pager->rolling = rolling;
}

static void note_job(struct stp_rolling *rolling, int result)
{
	rolling->is_busy = result == -EINPROGRESS;
	rolling->moved_at = rolling->qp->engine->now;
	if (!result)
		rolling->ready = rolling->asked;
	else if (!rolling->is_busy)
		rolling->has_failed = true;
}

void stp_pager_resume(struct stp_pager *pager, int error)
{
	note_job(pager->rolling, error);
	stp_qp_schedule(pager->rolling->qp);
}

void stp_rolling_advance(struct stp_rolling *rolling, u64 unneeded)
{
	struct stp_pager *pager = rolling->pager;

	rolling->kept = unneeded;
	/* Bytes that were on their way when it came to rest may have arrived after all. */
	if (!rolling->is_busy)
		rolling->ready = stp_max(rolling->ready, unneeded);
	while (!rolling->is_busy && !rolling->has_failed && !rolling->is_resting &&
	       rolling->ready < rolling->length) {
		u64 offset = rolling->ready, block = block_of(rolling, offset);
		u32 length = stp_min(rest_of_block(rolling, offset), rolling->length - offset);

		if (block - block_of(rolling, rolling->kept) >= STP_PAGER_SLOTS)
			return;
		rolling->asked = offset + length;
		rolling->holds_blocks = true;
		note_job(rolling, pager->ops->ready(pager, block % STP_PAGER_SLOTS,
						    rolling->address + offset, length));
	}
}

/* Whatever needs those bytes meanwhile is lost, and the next round makes up for it. */
void stp_rolling_expire(struct stp_rolling *rolling)
{
	if (!rolling->pager->pins || rolling->is_busy || !rolling->holds_blocks ||
	    rolling->qp->engine->now - rolling->moved_at < LONGEST_PIN)
		return;
	rolling->is_resting = true;
	rolling->ready = rolling->kept;
	rolling->asked = rolling->kept;
	stp_rolling_release(rolling);
}

bool stp_rolling_release(struct stp_rolling *rolling)
{
	if (!rolling->is_busy && rolling->holds_blocks) {
		rolling->holds_blocks = false;
		rolling->kept = rolling->asked;
		note_job(rolling, rolling->pager->ops->release(rolling->pager));
	}
	return !rolling->is_busy;
}
