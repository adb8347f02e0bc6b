/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What anybody may read of a QP without stopping its engine. A reading may mix two moments. */
#ifndef STP_ENGINE_ABI_QP_SUMMARY_H
#define STP_ENGINE_ABI_QP_SUMMARY_H

#include "libstp/engine/base/base.h"

#define STP_MAX_STAGES 12

/* Every stage, with the name that users see. */
#define STP_STAGES(X)                   \
	X(ACKNOWLEDGE, "acknowledge")   \
	X(ACK_DELAY, "hold-ack")        \
	X(ADMIT, "admit")               \
	X(COMPLETER, "completer")       \
	X(EMIT, "emit")                 \
	X(ESTABLISH, "establish")       \
	X(FLUSH, "flush")               \
	X(LONG_RECEIVE, "long")         \
	X(LONG_TRANSMIT, "long")        \
	X(OPENING, "opening")           \
	X(RECEIVE_FAULT, "fault")       \
	X(RECEIVE_TAP, "tap")           \
	X(RELEASE, "release")           \
	X(REPLIES, "replies")           \
	X(REQUESTER, "requester")       \
	X(RESPONDER, "responder")       \
	X(RETIRE, "retire")             \
	X(TRANSMIT_FAULT, "fault")      \
	X(TRANSMIT_TAP, "tap")          \
	X(UC_RESPONDER, "uc-responder") \
	X(UD_RESPONDER, "ud-responder") \
	X(UNRELIABLE, "sender")

enum stp_stage_id {
#define STP_STAGE_ID(id, name) STP_STAGE_##id,
	STP_STAGES(STP_STAGE_ID)
#undef STP_STAGE_ID
	STP_NUM_STAGES
};

struct stp_stage_ids {
	u8 count;
	u8 gates; /* so many at its start see a batch only once, even if the list changes */
	u8 id[STP_MAX_STAGES];
};

enum stp_path_kind {
	STP_PATH_NONE, /* and so it has no peer */
	STP_PATH_LOCAL,
	STP_PATH_UDP,
};

struct stp_qp_summary {
	struct stp_gid source;
	struct stp_gid peer;
	u32 peer_qpn;
	u16 state;
	u16 path;
	struct stp_stage_ids receive_list;
	struct stp_stage_ids transmit_list;
};

#endif
