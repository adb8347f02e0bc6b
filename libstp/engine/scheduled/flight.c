// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "flight.h"

#include "libstp/engine/verbs/host.h"

#define FIRST_CAPACITY	       16
#define MAX_CAPACITY	       65536
#define MOMENTS_PER_TRIP       1024
#define FIRST_REORDER_DISTANCE 3

void stp_flight_init(struct stp_flight *flight, u32 packet_size)
{
	*flight = (struct stp_flight){
		.next_number = 1,
		.round_end = 1,
		.reorder_distance = FIRST_REORDER_DISTANCE,
	};
	stp_ranges_init(&flight->lost, STP_MAX_RANGES);
	stp_congestion_init(&flight->congestion, packet_size);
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

	if (flight->count < flight->capacity)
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

static u32 packets_in(const struct stp_flight *flight, u32 length)
{
	return (length - 1) / flight->congestion.packet_size + 1;
}

/* On a long path, bursts that leave at much the same time need only one record. */
static bool continues(const struct stp_flight *flight, const struct stp_burst *last,
		      const struct stp_burst *burst)
{
	return burst->sent_at - last->sent_at <
		       flight->congestion.smoothed_rtt / MOMENTS_PER_TRIP &&
	       burst->offset == last->offset + last->length &&
	       last->length == (u64)(burst->number - last->number) * flight->congestion.packet_size;
}

void stp_flight_record(struct stp_flight *flight, const struct stp_burst *burst)
{
	struct stp_burst *last = burst_at(flight, flight->count - 1);

	if (flight->count && continues(flight, last, burst))
		last->length += burst->length;
	else
		*burst_at(flight, flight->count++) = *burst;
	flight->bytes += burst->length;
}

/* Takes `length` bytes, a whole number of packets, from the front of the oldest burst. */
static void settle(struct stp_flight *flight, struct stp_burst *burst, u32 length)
{
	burst->number += packets_in(flight, length);
	burst->offset += length;
	burst->length -= length;
	flight->bytes -= length;
	if (!burst->length) {
		flight->first++;
		flight->count--;
	}
}

static void sample_rtt(struct stp_flight *flight, u32 number, u64 now)
{
	for (u32 i = 0; i < flight->count; i++) {
		const struct stp_burst *burst = burst_at(flight, i);

		if (stp_before(number, burst->number))
			return;
		if (number - burst->number < packets_in(flight, burst->length)) {
			stp_congestion_sample(&flight->congestion,
					      stp_max(now - burst->sent_at, 1));
			return;
		}
	}
}

/* Settles the front of the oldest burst, or returns false if it is too early to tell. */
static bool judge_front(struct stp_flight *flight, const struct stp_report *report)
{
	struct stp_congestion *congestion = &flight->congestion;
	struct stp_burst *burst = burst_at(flight, 0);
	struct stp_range packet = {
		burst->offset, burst->offset + stp_min(burst->length, congestion->packet_size)
	};
	u32 distance = report->conclusive ? 0 : flight->reorder_distance;
	u64 until;

	if (stp_ranges_probe(&report->received, packet.start, &until) && until >= packet.end) {
		u64 arrived = until - packet.start;

		arrived = arrived >= burst->length
				  ? burst->length
				  : arrived - (u32)arrived % congestion->packet_size;
		stp_congestion_deliver(congestion, arrived);
		settle(flight, burst, arrived);
		return true;
	}
	if (stp_before(report->highest_number, burst->number + distance) ||
	    !stp_ranges_prepare(&flight->lost, packet))
		return false;
	stp_ranges_add(&flight->lost, packet);
	if (packet.start < report->declared)
		stp_congestion_lose(congestion, packet.end - packet.start);
	settle(flight, burst, packet.end - packet.start);
	return true;
}

void stp_flight_judge(struct stp_flight *flight, const struct stp_report *report, u64 now)
{
	u64 delivered = flight->congestion.delivered, lost = flight->congestion.lost;

	if (!report->is_repeat)
		sample_rtt(flight, report->highest_number, now);
	while (flight->count && judge_front(flight, report))
		;
	if (flight->congestion.delivered != delivered)
		flight->barren_reports = 0;
	else if (flight->congestion.lost != lost)
		flight->barren_reports++;
	if (!stp_before(report->highest_number, flight->round_end)) {
		stp_congestion_end_round(&flight->congestion, now);
		flight->round_end = flight->next_number;
	}
}

void stp_flight_forget_below(struct stp_flight *flight, u64 offset)
{
	stp_ranges_remove_below(&flight->lost, offset);
	while (flight->count) {
		struct stp_burst *burst = burst_at(flight, 0);

		if (burst->offset + burst->length > offset)
			break;
		settle(flight, burst, burst->length);
	}
}
