// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "flight.h"

#include "libstp/engine/base/memory.h"
#include "libstp/engine/wire/wire.h"

#define FIRST_CAPACITY	       16
#define MAX_CAPACITY	       65536
#define FIRST_REORDER_DISTANCE 3

void stp_flight_init(struct stp_flight *flight)
{
	*flight = (struct stp_flight){ .reorder_distance = FIRST_REORDER_DISTANCE };
	stp_ranges_init(&flight->lost, STP_MAX_RANGES);
}

void stp_flight_free(struct stp_flight *flight)
{
	stp_host_free(flight->bursts);
	stp_ranges_free(&flight->lost);
}

static struct stp_burst *burst_at(const struct stp_flight *flight, u32 index)
{
	return &flight->bursts[(flight->first + index) & (flight->capacity - 1)];
}

bool stp_flight_prepare(struct stp_flight *flight)
{
	u32 capacity = stp_max(2ULL * flight->capacity, FIRST_CAPACITY);
	struct stp_burst *bursts;

	if (likely(flight->count < flight->capacity))
		return true;
	bursts = capacity <= MAX_CAPACITY ? stp_host_alloc(capacity * sizeof(*bursts)) : NULL;
	if (!bursts)
		return false;
	for (u32 i = 0; i < flight->count; i++)
		bursts[i] = *burst_at(flight, i);
	stp_host_free(flight->bursts);
	flight->bursts = bursts;
	flight->capacity = capacity;
	flight->first = 0;
	return true;
}

void stp_flight_record(struct stp_flight *flight, const struct stp_burst *burst)
{
	*burst_at(flight, flight->count++) = *burst;
	flight->bytes += burst->length;
}

u64 stp_flight_sent_at(const struct stp_flight *flight, u32 number)
{
	for (u32 i = 0; i < flight->count; i++) {
		const struct stp_burst *burst = burst_at(flight, i);

		if (stp_before(number, burst->number))
			break;
		if (number - burst->number < burst->count)
			return burst->sent_at >= flight->stalled_at ? burst->sent_at : 0;
	}
	return 0;
}

/* How many of the burst's first bytes have had their chance to arrive. */
static u32 overdue_bytes(const struct stp_flight *flight, const struct stp_burst *burst,
			 const struct stp_verdicts *verdicts)
{
	u32 distance = burst->sent_at < verdicts->late_before ? 0 : flight->reorder_distance;
	s32 overdue = (s32)(verdicts->highest_number + 1 - distance - burst->number);

	if (overdue >= burst->count)
		return burst->length;
	/* The first may be short of its stride, so the count errs toward waiting. */
	return overdue > 1 ? stp_min((u64)(overdue - 1) * burst->stride, burst->length) : 0;
}

/* Returns how many bytes at the front of the oldest burst have been settled. */
static u32 judge_front(struct stp_flight *flight, const struct stp_verdicts *verdicts,
		       struct stp_congestion *congestion)
{
	const struct stp_burst *burst = burst_at(flight, 0);
	struct stp_range range = { burst->offset + burst->settled, 0 };
	bool has_arrived = stp_ranges_probe(&verdicts->received, range.start, &range.end);

	range.end = stp_min(range.end, burst->offset + burst->length);
	if (has_arrived) {
		stp_congestion_deliver(congestion, range.end - range.start);
		return range.end - range.start;
	}
	/* A hole that later bytes of the same burst have passed is lost whole, or not yet at all.
	 */
	if (range.start >= burst->offset + overdue_bytes(flight, burst, verdicts) ||
	    (range.end == burst->offset + burst->length &&
	     overdue_bytes(flight, burst, verdicts) < burst->length) ||
	    !stp_ranges_prepare(&flight->lost, range))
		return 0;
	stp_ranges_add(&flight->lost, range);
	stp_congestion_lose(congestion, range.end - range.start);
	return range.end - range.start;
}

void stp_flight_judge(struct stp_flight *flight, const struct stp_verdicts *verdicts,
		      struct stp_congestion *congestion)
{
	u32 settled;

	while (flight->count && (settled = judge_front(flight, verdicts, congestion))) {
		struct stp_burst *burst = burst_at(flight, 0);

		flight->bytes -= settled;
		burst->settled += settled;
		if (burst->settled == burst->length) {
			flight->first++;
			flight->count--;
		}
	}
	stp_ranges_remove_below(&flight->lost, verdicts->received.range[0].end);
}
