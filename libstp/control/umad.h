/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A MAD as it passes through /dev/infiniband/umad0, and the LIDs that name other machines there. */
#ifndef STP_CONTROL_UMAD_H
#define STP_CONTROL_UMAD_H

#include <rdma/ib_user_mad.h>

#include "libstp/engine/wire/wire.h"

/* High in the unicast range, which subnet managers fill from the bottom. */
#define STP_FIRST_PEER_LID 0xb000
#define STP_NUM_PEER_LIDS  0x1000

/* `header.length` is that of both, as far as they are filled. */
struct stp_umad {
	struct ib_user_mad_hdr header;
	u8 mad[STP_MAD_SIZE];
};

#endif
