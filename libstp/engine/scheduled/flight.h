/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The Data packets of a stream whose fate is not yet known. Each packet has a new number, repairs
 * too, so a packet is lost once the receiver has seen later ones and still lacks its bytes.
 */
#ifndef STP_ENGINE_SCHEDULED_FLIGHT_H
#define STP_ENGINE_SCHEDULED_FLIGHT_H

#include "congestion.h"
#include "libstp/engine/base/ranges.h"

/* Packets with consecutive numbers and bytes, all of full size but the last. */
struct stp_burst {
	u64 offset;
	u64 sent_at;
	u32 length;
	u32 number;
};

struct stp_flight {
	struct stp_burst *bursts; /* a ring that grows */
	u32 capacity, first, count;
	u64 bytes;
	u32 next_number;
	u32 round_end;	      /* the round trip is over when this packet is heard of */
	u32 reorder_distance; /* so many later packets prove a loss */
	u32 barren_reports;   /* that have told of loss, since any told of an arrival */
	struct stp_ranges lost;
	struct stp_congestion congestion;
};

/* What a Clear_To_Send says. */
struct stp_report {
	struct stp_ranges received;
	u64 declared; /* bytes past this were dropped for want of their Request_To_Send */
	u32 highest_number;
	bool is_repeat;	 /* of that number, so it does not time a round trip */
	bool conclusive; /* it answers a probe, so nothing is merely late */
};

void stp_flight_init(struct stp_flight *flight, u32 packet_size);
void stp_flight_free(struct stp_flight *flight);

/* Makes sure that one more burst can be recorded. */
bool stp_flight_prepare(struct stp_flight *flight);
void stp_flight_record(struct stp_flight *flight, const struct stp_burst *burst);

/* Settles the packets that the report speaks of, adding to `lost`. */
void stp_flight_judge(struct stp_flight *flight, const struct stp_report *report, u64 now);

/* Everything below `offset` has arrived. */
void stp_flight_forget_below(struct stp_flight *flight, u64 offset);

#endif
