/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The MADs of the InfiniBand communication manager (IBA 12.6 and 12.11), decoded. */
#ifndef STP_CM_MESSAGE_H
#define STP_CM_MESSAGE_H

#include "libstp/engine/wire/wire.h"

#define STP_CM_CLASS		0x07
#define STP_CM_MAX_PRIVATE_DATA 224

/* What rdma_cm puts first in a request's private data (IBA Annex A11). */
#define STP_CM_IP_HEADER_SIZE 36

/* The MAD's attribute. */
enum stp_cm_kind {
	STP_CM_REQ = 0x10,
	STP_CM_MRA,
	STP_CM_REJ,
	STP_CM_REP,
	STP_CM_RTU,
	STP_CM_DREQ,
	STP_CM_DREP,
	STP_CM_SIDR_REQ,
	STP_CM_SIDR_REP,
};

enum stp_cm_transport {
	STP_CM_RC,
	STP_CM_UC,
};

/* What an MRA or a REJ answers. */
enum stp_cm_subject {
	STP_CM_ABOUT_REQ,
	STP_CM_ABOUT_REP,
	STP_CM_ABOUT_OTHER,
};

enum stp_cm_reason {
	STP_CM_REJ_TIMEOUT = 4,
	STP_CM_REJ_INVALID_COMM_ID = 6,
	STP_CM_REJ_INVALID_SERVICE_ID = 8,
	STP_CM_REJ_INVALID_TRANSPORT = 9,
	STP_CM_REJ_INVALID_MTU = 26,
	STP_CM_REJ_CONSUMER = 28,
	STP_CM_REJ_VENDOR_OPTION = 35,
};

enum stp_cm_sidr_status {
	STP_CM_SIDR_SUCCESS,
	STP_CM_SIDR_UNSUPPORTED,
	STP_CM_SIDR_REJECT,
};

/* What each side says of its own QP, in a REQ, a REP or a SIDR_REP. */
struct stp_cm_offer {
	u32 qpn;
	u32 qkey;
	u32 psn; /* the first that it expects to receive */
	u32 responder_resources;
	u32 initiator_depth;
	u32 flow_control;
	u32 rnr_retry_count; /* for the other side to use */
	u32 srq;
};

/* What a REQ lays down for both sides. */
struct stp_cm_path {
	u32 transport;
	u32 mtu; /* 1 for 256 bytes, up to 5 for 4096 */
	u32 retry_count;
	u32 ack_timeout;
	u32 flow_label;
	u32 traffic_class;
	u32 hop_limit;
};

/* Fields that its kind lacks are zero. A timeout of n stands for 4.096 us times 2^n. */
struct stp_cm_message {
	u32 kind;
	u64 transaction;
	u32 sender_id;
	u32 receiver_id;
	u64 service_id;
	u64 guid;
	u32 pkey;
	struct stp_cm_offer offer; /* a DREQ has the receiver's `qpn` */
	struct stp_cm_path path;
	struct stp_gid sender_gid;
	struct stp_gid receiver_gid;
	u32 sender_timeout; /* how long the sender may take to answer; REQ and MRA */
	u32 receiver_timeout;
	u32 max_retries;
	u32 ack_delay; /* REP */
	u32 subject;
	u32 status;	 /* a REJ's reason, or a SIDR_REP's status */
	u32 info_length; /* of a REJ's additional information, which starts with `guid` */
	u8 private_data[STP_CM_MAX_PRIVATE_DATA];
};

/* How much private data a message of this kind carries. */
u32 stp_cm_private_size(enum stp_cm_kind kind);

void stp_cm_build(const struct stp_cm_message *message, u8 mad[STP_MAD_SIZE]);

/* Returns false unless the MAD is a well-formed message of one of the kinds above. */
bool stp_cm_parse(struct stp_cm_message *message, const u8 mad[STP_MAD_SIZE]);

#endif
