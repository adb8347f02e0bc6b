/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the provider and the kernel host add to the commands of uverbs. */
#ifndef STP_ENGINE_ABI_KERNEL_ABI_H
#define STP_ENGINE_ABI_KERNEL_ABI_H

#include "libstp/engine/base/base.h"

/* "STP": far beyond the numbers that Linux gives to its own drivers. */
#define STP_DRIVER_ID  0x535450
#define STP_KERNEL_ABI 1

struct stp_create_cq_command {
	u32 flags;
	u32 reserved;
};

struct stp_create_qp_command {
	u64 tag;
};

/* uverbs would insist that it has the same offset in its page as the region's address. */
struct stp_register_command {
	u64 iova;
};

/* A ring, for mmap() of the command descriptor. */
struct stp_ring_offer {
	u64 offset;
	u32 slots; /* zero if there is no such ring */
	u32 stride;
};

/* The answer to creating a CQ, SRQ or QP, and to resizing a CQ. */
struct stp_rings_response {
	struct stp_ring_offer ring;
	struct stp_ring_offer receive_ring;
};

/* Methods of uverbs' device object. Drivers number theirs from 0x1000. */
enum stp_method {
	STP_METHOD_DIRECT = 0x1000, /* for direct.h */
	STP_METHOD_CHECK_WHOLE,
};

enum stp_direct_attribute {
	STP_DIRECT_ATTR_COMMAND = 0x1000,
	STP_DIRECT_ATTR_PD,
	STP_DIRECT_ATTR_QP,
	STP_DIRECT_ATTR_IN,
	STP_DIRECT_ATTR_OUT,
};

/* It fails with EFAULT if a region's addresses no longer lead to its pages. */
enum stp_whole_attribute {
	STP_WHOLE_ATTR_MR = 0x1000,
	STP_WHOLE_ATTR_COUNTER, /* the address of a word that grows when the answer may change */
};

#endif
