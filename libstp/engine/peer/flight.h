/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The datagrams whose fate is not yet known. Each has a new number, repairs too, so a stretch of
 * the stream is lost once the receiver has seen later numbers and still lacks it.
 */
#ifndef STP_ENGINE_PEER_FLIGHT_H
#define STP_ENGINE_PEER_FLIGHT_H

#include "congestion.h"
#include "libstp/engine/base/ranges.h"

/* Datagrams that left together, with consecutive numbers and bytes. */
struct stp_burst {
	u64 offset;
	u64 sent_at;
	u32 length;
	u32 settled; /* so many of its first bytes have arrived or are lost */
	u32 number;  /* of the first */
	u16 count;
	u16 stride; /* the bytes in each but the first and the last */
};

struct stp_flight {
	struct stp_burst *bursts; /* a ring that grows */
	u32 capacity, first, count;
	u32 reorder_distance; /* so many later numbers prove a loss */
	u64 bytes;
	u64 stalled_at; /* either end had stopped until then, so older bursts time nothing */
	struct stp_ranges lost;
};

/* What a report says, in full numbers. */
struct stp_verdicts {
	struct stp_ranges received; /* the first begins at zero */
	u32 highest_number;
	u64 late_before; /* what left before then, and has been passed, is not merely late */
};

void stp_flight_init(struct stp_flight *flight);
void stp_flight_free(struct stp_flight *flight);

/* Makes sure that one more burst can be recorded. */
bool stp_flight_prepare(struct stp_flight *flight);
void stp_flight_record(struct stp_flight *flight, const struct stp_burst *burst);

/* When the datagram with `number` left, or zero if that tells no round trip. */
u64 stp_flight_sent_at(const struct stp_flight *flight, u32 number);

/* Settles what the report speaks of, adding to `lost` and telling the congestion control. */
void stp_flight_judge(struct stp_flight *flight, const struct stp_verdicts *verdicts,
		      struct stp_congestion *congestion);

#endif
