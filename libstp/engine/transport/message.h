/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Landing a SEND or WRITE: the checks and completion rules of every transport and path. */
#ifndef STP_ENGINE_TRANSPORT_MESSAGE_H
#define STP_ENGINE_TRANSPORT_MESSAGE_H

#include "libstp/engine/abi/abi.h"
#include "responder.h"

/* How a message ended, for its receive's completion. */
struct stp_arrival {
	u32 traits; /* of its last packet */
	u32 length;
	u32 immediate;
	bool solicited;
};

STP_INLINE void stp_arrival_describe(const struct stp_arrival *arrival, struct stp_cqe *cqe)
{
	cqe->opcode = arrival->traits & STP_IS_WRITE ? STP_WC_RECV_WRITE_IMM : STP_WC_RECV;
	cqe->length = arrival->length;
	if (arrival->traits & (STP_HAS_IMMEDIATE | STP_HAS_IETH)) {
		cqe->flags |= arrival->traits & STP_HAS_IETH ? STP_WC_WITH_INV : STP_WC_WITH_IMM;
		cqe->immediate = arrival->immediate;
	}
}

/* Checks the address, key and `length` of a request, and describes them in `target`. */
enum stp_verdict stp_target_check(const struct stp_qp *qp, const struct stp_packet *packet,
				  u64 length, enum stp_access access, struct stp_sge *target);

/*
 * For hosts: the region in which WRITEs with this packet's origin, QP and key would be accepted,
 * or NULL. That holds until stp_host_revoke() names the QP or the key.
 */
const struct stp_region *stp_target_region(const struct stp_engine *engine,
					   const struct stp_packet *write);

/* Makes sure that responder.receive is one, and that it can take a message of `length` bytes. */
enum stp_verdict stp_receive_claim(struct stp_qp *qp, u64 length);

/* Completes a receive, invalidating the key that the message names. `cqe` has its wr_id. */
void stp_receive_complete(struct stp_qp *qp, struct stp_cqe *cqe,
			  const struct stp_arrival *arrival);

void stp_receive_fail(struct stp_qp *qp, u64 wr_id, enum stp_status status);

/* The same for responder.receive, if there is one. */
void stp_receive_abandon(struct stp_qp *qp, enum stp_status status);

/* Flushes that one, and the QP's own receive queue. */
void stp_receive_flush(struct stp_qp *qp);

/*
 * UC and UD: deals with a packet that was not accepted. Only the program's own mistake, a receive
 * whose memory is not usable, fails the QP.
 */
void stp_message_drop(struct stp_qp *qp, enum stp_verdict verdict, const struct stp_packet *packet);

/* Makes every check on the next packet of a SEND or WRITE, and finds its place. It may be repeated.
 */
enum stp_verdict stp_message_locate(struct stp_qp *qp, const struct stp_packet *packet,
				    struct stp_target *target);

/* Takes the next packet of a SEND or WRITE. A refused one may be offered again. */
enum stp_verdict stp_message_accept(struct stp_qp *qp, const struct stp_packet *packet);

#endif
