/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Directed placement: a QP reads each SEND as a row of units, each a header and a payload. The
 * payload lands in the buffer of the header's tag, and the header in the ordinary receive.
 * placement.c keeps the format and the tags, and units.c reads messages.
 */
#ifndef STP_ENGINE_EXTENSIONS_PLACEMENT_PLACEMENT_H
#define STP_ENGINE_EXTENSIONS_PLACEMENT_PLACEMENT_H

#include "libstp/engine/abi/direct.h"
#include "libstp/engine/verbs/extension.h"

#define STP_TAG_BUCKET_BITS 10
#define STP_LOOKAHEAD	    4096

struct stp_tag {
	struct stp_tag *next;
	u64 value;
	u32 length;
	struct stp_buffer buffer;
	struct stp_sge sge[];
};

/* The unit that is being read. */
struct stp_open_unit {
	struct stp_unit_report report;
	u32 header_read;
	u32 payload_left;
	u32 padding_left;
	u32 offset;		   /* of the payload's next byte in the tag's buffer */
	const struct stp_tag *tag; /* NULL unless bytes are still to be placed */
};

/* The message that is being read. */
struct stp_reading {
	u32 position;
	u32 used; /* of the receive, by the units that have ended */
	u32 capacity;
	enum stp_verdict failure;
	struct stp_open_unit unit;
};

struct stp_placement {
	struct stp_send_sink sink;
	struct stp_unit_format format;
	struct stp_reading reading;
	u32 num_tags;
	u64 multiplier; /* of the hash: random, so that no choice of tags makes a long chain */
	u8 header[STP_MAX_UNIT_HEADER];
	u8 lookahead[STP_LOOKAHEAD];
	struct stp_tag *tags[1 << STP_TAG_BUCKET_BITS];
};

/* For hosts. A header length of zero ends placement, and forgets the tags. */
int stp_placement_set(struct stp_qp *qp, const struct stp_unit_format *format);
int stp_placement_post_tag(struct stp_qp *qp, const struct stp_direct_post_tag *request);
int stp_placement_withdraw_tag(struct stp_qp *qp, u64 value);

extern const struct stp_extension stp_placement_extension;

/* NULL unless the QP has a format. */
static inline struct stp_placement *stp_placement_of(const struct stp_qp *qp)
{
	return (struct stp_placement *)qp->sink;
}

const struct stp_tag *stp_placement_find_tag(struct stp_placement *placement, u64 value);

/* The sink's `take`. It leaves out what it has read before, and only STP_TRY_AGAIN is not final. */
enum stp_verdict stp_units_take(struct stp_qp *qp, const struct stp_packet *packet, u32 offset,
				u32 *length);

#endif
