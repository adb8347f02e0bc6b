/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Every refused call comes through here, which sets errno as a system call would have, and under
 * STP_LOG=warn prints one sentence. A device only gives an errno, and the kernel refuses much
 * before our driver sees it, so the reason for a failed command is worked out here from its
 * arguments. Errors are positive.
 */
#ifndef STP_PROVIDER_EXPLAIN_H
#define STP_PROVIDER_EXPLAIN_H

#include <infiniband/verbs.h>

#include "libstp/engine/verbs/sentence.h"
#include "libstp/engine/abi/direct.h"

struct stp_verbs_qp;

/* explain.c */

STP_COLD void stp_explain(int error, const char *call, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Gives `error`, which must be a constant. */
#define REFUSAL(error, ...) (stp_explain(error, __VA_ARGS__), error)

#define POSTING_A_SEND	  "posting a send"
#define POSTING_A_RECEIVE "posting a receive"

/* Prints what the kernel host has to say about the context's QPs. */
STP_COLD void stp_relay_explanations(struct ibv_context *context);

/* reasons.c. Each returns `error`, and says nothing if that is zero. */

/* For the calls whose errno tells all. */
STP_COLD void stp_explain_errno(const char *call, int error);

static inline int stp_explained(const char *call, int error)
{
	if (unlikely(error))
		stp_explain_errno(call, error);
	return error;
}

int stp_explained_cq(const char *call, int error, u32 entries);
int stp_explained_srq(int error, const struct ibv_srq_attr *attr);
int stp_explained_qp(int error, const struct ibv_qp_init_attr *attr);
int stp_explained_transition(int error, const struct stp_verbs_qp *qp,
			     const struct stp_qp_attr *attr, u32 mask);
int stp_explained_address(const char *call, int error, struct ibv_context *context,
			  const struct stp_address *address);
int stp_explained_region(const char *call, int error, const struct stp_region *region);
int stp_explained_long(int error, const struct ibv_qp *qp,
		       const struct stp_direct_post_long *request);

/* For a send request that stp_draft_begin() finds invalid. */
STP_COLD void stp_explain_draft(const struct stp_verbs_qp *qp, u32 opcode);

#endif
