/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The life of a QP: making it, changing its state, failing it and destroying it. */
#ifndef STP_ENGINE_TRANSPORT_QP_LIFE_H
#define STP_ENGINE_TRANSPORT_QP_LIFE_H

#include "libstp/engine/verbs/qp.h"

struct stp_qp_init {
	struct stp_pd *pd;
	struct stp_cq *send_cq;
	struct stp_cq *recv_cq;
	struct stp_rq *srq;
	struct stp_qp_counters *counters;  /* NULL if nobody will read them */
	struct stp_counters *tally;	   /* where its work is counted, if not with the engine's */
	struct stp_qp_summary *summary;	   /* NULL if nobody will read it */
	struct stp_ack_record *ack_record; /* NULL if nobody will read it */
	struct stp_user *user;		   /* NULL for the host's own */
	struct stp_qp_caps caps;
	u64 owner;
	u64 tag; /* for its completions */
	u32 qpn; /* the host's choice */
	u32 type;
	bool signal_all;
};

int stp_qp_create(const struct stp_qp_init *init, struct stp_qp **qp);
int stp_qp_destroy(struct stp_qp *qp);
int stp_qp_modify(struct stp_qp *qp, const struct stp_qp_attr *attr, u32 mask);

/* Why stp_qp_modify() refuses these attributes. Says nothing if only their address could be wrong.
 */
void stp_qp_say_flaw(struct stp_sentence *sentence, enum stp_qp_type type,
		     const struct stp_qp_attr *now, const struct stp_qp_attr *attr, u32 mask);

void stp_qp_query(const struct stp_qp *qp, struct stp_qp_attr *attr);

/* The rest is for the engine's own use. */

/* Enters the error state and flushes. A stage that calls this must return at once. */
void stp_qp_fail(struct stp_qp *qp);

/* Ends the oldest send request with `status`, then fails the QP or, if unreliable, its sending. */
void stp_qp_fail_send(struct stp_qp *qp, enum stp_status status);

/* Forgets all work and the peer. */
void stp_qp_reset(struct stp_qp *qp);

#endif
