/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The device ABI: the descriptors that the provider and the engine exchange through rings, and
 * the arguments of commands. Enumerations have the values of their verbs namesakes.
 */
#ifndef STP_ENGINE_ABI_ABI_H
#define STP_ENGINE_ABI_ABI_H

#include "libstp/engine/base/ring.h"

#define STP_SENTENCE_SIZE 400 /* of one that explains a failure */

enum stp_limit {
	STP_MAX_SGE = 32,
	STP_MAX_INLINE = 512,
	STP_MAX_WR = 16384,
	STP_MAX_CQE = 1 << 20,
	STP_MAX_READS = 128,
	STP_MAX_QPS = 65536,
	STP_MAX_CQS = 131072,
	STP_MAX_SRQS = 65536,
	STP_MAX_PDS = 65536,
	STP_MAX_AHS = 1 << 20,
	STP_MAX_MRS = 262144,
	STP_MAX_MWS = 131072,
	STP_MAX_GROUPS = 256,
	STP_MAX_GROUP_QPS = 64,
};

#define STP_MAX_MESSAGE (1ULL << 31)

/* No vendor has this OUI: it is locally administered, and reads "ST" after its first byte. */
#define STP_VENDOR_ID 0x025354

#define STP_ACK_DELAY_CODE 12 /* 17 ms */

enum stp_qp_type {
	STP_QP_RC = 2,
	STP_QP_UC = 3,
	STP_QP_UD = 4,
};

enum stp_qp_state {
	STP_QP_RESET,
	STP_QP_INIT,
	STP_QP_RTR,
	STP_QP_RTS,
	STP_QP_SQD,
	STP_QP_SQE,
	STP_QP_ERR,
};

enum stp_access {
	STP_ACCESS_LOCAL_WRITE = 1 << 0,
	STP_ACCESS_REMOTE_WRITE = 1 << 1,
	STP_ACCESS_REMOTE_READ = 1 << 2,
	STP_ACCESS_REMOTE_ATOMIC = 1 << 3,
	STP_ACCESS_MW_BIND = 1 << 4,
	STP_ACCESS_ZERO_BASED = 1 << 5,
	STP_ACCESS_ON_DEMAND = 1 << 6,
	STP_ACCESS_HUGETLB = 1 << 7,
	STP_ACCESS_FLUSH_GLOBAL = 1 << 8,
	STP_ACCESS_FLUSH_PERSISTENT = 1 << 9,
	STP_ACCESS_FLUSH = STP_ACCESS_FLUSH_GLOBAL | STP_ACCESS_FLUSH_PERSISTENT,
	STP_ACCESS_REMOTE_CHANGE = STP_ACCESS_REMOTE_WRITE | STP_ACCESS_REMOTE_ATOMIC,
	STP_ACCESS_REMOTE =
		STP_ACCESS_REMOTE_WRITE | STP_ACCESS_REMOTE_READ | STP_ACCESS_REMOTE_ATOMIC,
};

enum stp_wr_opcode {
	STP_WR_WRITE = 0,
	STP_WR_WRITE_IMM = 1,
	STP_WR_SEND = 2,
	STP_WR_SEND_IMM = 3,
	STP_WR_READ = 4,
	STP_WR_COMPARE_SWAP = 5,
	STP_WR_FETCH_ADD = 6,
	STP_WR_LOCAL_INV = 7,
	STP_WR_BIND_MW = 8,
	STP_WR_SEND_INV = 9,
	STP_WR_FLUSH = 14,
	STP_WR_ATOMIC_WRITE = 15,
	STP_NUM_WR_OPCODES,
	STP_WR_LONG_SEND = 20, /* only the direct verbs post it */
};

/* The opcodes that a type of QP takes, as a bit for each. */
static inline u32 stp_wr_opcodes(enum stp_qp_type type)
{
	const u32 ud = 1 << STP_WR_SEND | 1 << STP_WR_SEND_IMM;
	const u32 uc = ud | 1 << STP_WR_WRITE | 1 << STP_WR_WRITE_IMM | 1 << STP_WR_LOCAL_INV |
		       1 << STP_WR_BIND_MW;
	const u32 rc = uc | 1 << STP_WR_READ | 1 << STP_WR_COMPARE_SWAP | 1 << STP_WR_FETCH_ADD |
		       1 << STP_WR_SEND_INV | 1 << STP_WR_FLUSH | 1 << STP_WR_ATOMIC_WRITE;

	if (type == STP_QP_RC)
		return rc;
	return type == STP_QP_UC ? uc : ud;
}

enum stp_send_flag {
	STP_SEND_FENCE = 1 << 0,
	STP_SEND_SIGNALED = 1 << 1,
	STP_SEND_SOLICITED = 1 << 2,
	STP_SEND_INLINE = 1 << 3,
	STP_SEND_PERFORMED = 1 << 7, /* by the provider, in a mapped region: it only completes */
};

enum stp_status {
	STP_WC_SUCCESS = 0,
	STP_WC_LOC_LEN_ERR = 1,
	STP_WC_LOC_QP_OP_ERR = 2,
	STP_WC_LOC_PROT_ERR = 4,
	STP_WC_WR_FLUSH_ERR = 5,
	STP_WC_MW_BIND_ERR = 6,
	STP_WC_BAD_RESP_ERR = 7,
	STP_WC_LOC_ACCESS_ERR = 8,
	STP_WC_REM_INV_REQ_ERR = 9,
	STP_WC_REM_ACCESS_ERR = 10,
	STP_WC_REM_OP_ERR = 11,
	STP_WC_RETRY_EXC_ERR = 12,
	STP_WC_RNR_RETRY_EXC_ERR = 13,
	STP_WC_REM_ABORT_ERR = 16,
	STP_WC_RESP_TIMEOUT_ERR = 20,
};

enum stp_wc_opcode {
	STP_WC_SEND = 0,
	STP_WC_WRITE = 1,
	STP_WC_READ = 2,
	STP_WC_COMPARE_SWAP = 3,
	STP_WC_FETCH_ADD = 4,
	STP_WC_BIND_MW = 5,
	STP_WC_LOCAL_INV = 6,
	STP_WC_FLUSH = 8,
	STP_WC_ATOMIC_WRITE = 9,
	STP_WC_RECV = 128,
	STP_WC_RECV_WRITE_IMM = 129,
	STP_WC_LONG_RECV = 135, /* its length goes on in the immediate */
};

enum stp_wc_flag {
	STP_WC_GRH = 1 << 0,
	STP_WC_WITH_IMM = 1 << 1,
	STP_WC_WITH_INV = 1 << 3,
};

enum stp_cq_flag {
	STP_CQ_TIMESTAMPS = 1 << 0,
	STP_CQ_IGNORE_OVERRUN = 1 << 1,
};

enum stp_event {
	STP_EVENT_CQ_ERR = 0,
	STP_EVENT_QP_FATAL = 1,
	STP_EVENT_QP_REQ_ERR = 2,
	STP_EVENT_QP_ACCESS_ERR = 3,
	STP_EVENT_COMM_EST = 4,
	STP_EVENT_SQ_DRAINED = 5,
	STP_EVENT_DEVICE_FATAL = 8,
	STP_EVENT_PORT_ACTIVE = 9,
	STP_EVENT_PORT_ERR = 10,
	STP_EVENT_SRQ_LIMIT_REACHED = 15,
	STP_EVENT_QP_LAST_WQE_REACHED = 16,
	STP_EVENT_GID_CHANGE = 18,
};

struct stp_sge {
	u64 address;
	u32 length;
	u32 key;
};

static inline void stp_sge_read_once(struct stp_sge *to, const struct stp_sge *shared)
{
	to->address = stp_read_once(&shared->address);
	to->length = stp_read_once(&shared->length);
	to->key = stp_read_once(&shared->key);
}

struct stp_address {
	struct stp_gid gid; /* zero means this host */
	u8 source_index;
	u8 traffic_class;
	u8 hop_limit;
	u8 reserved;
};

struct stp_send_wqe {
	u32 stamp;
	u8 opcode;
	u8 flags;
	u16 count; /* of SGEs, or of inline bytes, which follow */
	u64 wr_id;
	u32 immediate; /* in host order; or the key to invalidate; or a window's new key */
	u32 rkey;      /* or the window to bind */
	union {
		struct {
			u64 address;
			u64 swap_or_add;
			u64 compare;
		} remote;
		struct {
			u64 address;
			u32 length;
		} flush; /* with the FETH in `immediate` */
		struct {
			struct stp_address address;
			u32 qpn;
			u32 qkey;
		} ud;
		struct {
			u64 address;
			u64 length;
			u32 region;
			u32 access;
		} bind;
	};
	struct stp_sge sge[];
};

struct stp_recv_wqe {
	u32 stamp;
	u32 count;
	u64 wr_id;
	struct stp_sge sge[];
};

struct stp_cqe {
	u32 stamp;
	u8 status;
	u8 opcode;
	u8 flags;
	u8 ip_version; /* of a datagram */
	u64 wr_id;
	u64 tag; /* of the QP; the provider zeroes it to void the entry */
	u64 timestamp;
	u32 length;
	u32 immediate;
	u32 qpn;
	u32 source_qpn;
	u32 sq_position; /* just past the send request that completed */
	u32 reserved[3];
};

_Static_assert(sizeof(struct stp_send_wqe) == 56, "the device ABI has changed");
_Static_assert(sizeof(struct stp_recv_wqe) == 16, "the device ABI has changed");
_Static_assert(sizeof(struct stp_cqe) == STP_CACHE_LINE, "the device ABI has changed");

struct stp_region {
	u64 iova; /* the address that work requests use for the first byte */
	u64 length;
	u64 address; /* the host's for the same byte */
	void *pages;
	u32 access;
};

struct stp_qp_caps {
	u32 max_send_wr;
	u32 max_recv_wr;
	u32 max_send_sge;
	u32 max_recv_sge;
	u32 max_inline;
};

enum stp_qp_attr_mask {
	STP_ATTR_STATE = 1 << 0,
	STP_ATTR_CUR_STATE = 1 << 1,
	STP_ATTR_NOTIFY_DRAINED = 1 << 2,
	STP_ATTR_ACCESS = 1 << 3,
	STP_ATTR_PKEY_INDEX = 1 << 4,
	STP_ATTR_PORT = 1 << 5,
	STP_ATTR_QKEY = 1 << 6,
	STP_ATTR_ADDRESS = 1 << 7,
	STP_ATTR_PATH_MTU = 1 << 8,
	STP_ATTR_TIMEOUT = 1 << 9,
	STP_ATTR_RETRY_COUNT = 1 << 10,
	STP_ATTR_RNR_RETRY = 1 << 11,
	STP_ATTR_RQ_PSN = 1 << 12,
	STP_ATTR_MAX_READS = 1 << 13,
	STP_ATTR_MIN_RNR_TIMER = 1 << 15,
	STP_ATTR_SQ_PSN = 1 << 16,
	STP_ATTR_MAX_DEST_READS = 1 << 17,
	STP_ATTR_MIGRATION_STATE = 1 << 18,
	STP_ATTR_DEST_QPN = 1 << 20,
};

struct stp_qp_attr {
	u32 state;
	u32 cur_state;
	u32 access;
	u32 qkey;
	u32 path_mtu; /* 1 to 5, for 256 to 4096 bytes */
	u32 rq_psn;
	u32 sq_psn;
	u32 dest_qpn;
	struct stp_address address;
	u16 pkey_index;
	u8 port;
	u8 timeout;
	u8 retry_count;
	u8 rnr_retry;
	u8 min_rnr_timer;
	u8 max_reads;
	u8 max_dest_reads;
	u8 migration_state;
	u8 notify_drained;
	u8 draining;
};

/* X(ours, theirs): the plain fields, with their names in verbs, uverbs and the kernel. */
#define STP_QP_ATTRIBUTES(X)                  \
	X(state, qp_state)                    \
	X(cur_state, cur_qp_state)            \
	X(access, qp_access_flags)            \
	X(qkey, qkey)                         \
	X(path_mtu, path_mtu)                 \
	X(rq_psn, rq_psn)                     \
	X(sq_psn, sq_psn)                     \
	X(dest_qpn, dest_qp_num)              \
	X(pkey_index, pkey_index)             \
	X(port, port_num)                     \
	X(timeout, timeout)                   \
	X(retry_count, retry_cnt)             \
	X(rnr_retry, rnr_retry)               \
	X(min_rnr_timer, min_rnr_timer)       \
	X(max_reads, max_rd_atomic)           \
	X(max_dest_reads, max_dest_rd_atomic) \
	X(migration_state, path_mig_state)
#define STP_QP_SETTINGS(X) STP_QP_ATTRIBUTES(X) X(notify_drained, en_sqd_async_notify)
#define STP_QP_REPORTS(X)  STP_QP_ATTRIBUTES(X) X(draining, sq_draining)

#endif
