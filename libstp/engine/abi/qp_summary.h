/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What anybody may read of a QP without stopping its engine. A reading may mix two moments. */
#ifndef STP_ENGINE_ABI_QP_SUMMARY_H
#define STP_ENGINE_ABI_QP_SUMMARY_H

#include "libstp/engine/base/base.h"

#define STP_STAGE_NAMES_SIZE 96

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
	/* The names of the stages, with a space between two. */
	char receive_list[STP_STAGE_NAMES_SIZE];
	char transmit_list[STP_STAGE_NAMES_SIZE];
};

#endif
