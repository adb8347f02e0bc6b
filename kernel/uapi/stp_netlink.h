/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The generic netlink family of rdma_stp.ko. A caller sees the devices whose interface is in its
 * network namespace. Anybody may read; a change needs CAP_NET_ADMIN.
 *
 * Commands and attributes are only ever added, at the end, and a reader skips those that it does
 * not know. The version changes only if an existing one changes its meaning.
 */
#ifndef STP_UAPI_NETLINK_H
#define STP_UAPI_NETLINK_H

#define STP_NL_FAMILY  "rdma_stp"
#define STP_NL_VERSION 1

/* Carries STP_NL_CMD_PMA_ANSWER. */
#define STP_NL_GROUP_ANSWERS "answers"

/* Every request but GET_DEVICES names its device with DEVICE_INDEX. */
enum stp_nl_command {
	STP_NL_CMD_UNSPEC,
	/*
	 * A dump, of DEVICE_INDEX, DEVICE_NAME, IFINDEX, LINK_MTU, ACTIVE, REMOTE_CLEAR, COUNTERS,
	 * DEBUG_CONFIG and any number of GID.
	 */
	STP_NL_CMD_GET_DEVICES,
	/* Takes REMOTE_CLEAR and UPDATE. */
	STP_NL_CMD_SET_DEVICE,
	/* A dump, of CONTEXT, PID, COMMAND, NUM_QPS, NUM_CQS, NUM_MRS and COUNTERS. */
	STP_NL_CMD_GET_CONTEXTS,
	/* A dump, of CONTEXT, QPN, QP_TYPE, QP_COUNTERS and QP_SUMMARY. */
	STP_NL_CMD_GET_QPS,
	/* Gives a MAD to the device's own PMA, and returns its answer. A Set is a change. */
	STP_NL_CMD_ASK_PMA,
	/* From the kernel: DEVICE_INDEX has received MAD, an answer from the PMA at ADDRESS. */
	STP_NL_CMD_PMA_ANSWER,
	/*
	 * Takes TAP_SPEC, and needs CAP_NET_ADMIN. A dump of LOST and any number of RECORDS, which
	 * never waits, and ends only with the device or the socket.
	 */
	STP_NL_CMD_TAP,
	/* A dump, of PEER_SUMMARY. */
	STP_NL_CMD_GET_PEERS,
};

enum stp_nl_attribute {
	STP_NL_A_UNSPEC,
	STP_NL_A_DEVICE_INDEX, /* u32, as in RDMA netlink */
	STP_NL_A_DEVICE_NAME,  /* string */
	STP_NL_A_IFINDEX,      /* u32 */
	STP_NL_A_LINK_MTU,     /* u32 */
	STP_NL_A_ACTIVE,       /* u32, 0 or 1 */
	STP_NL_A_REMOTE_CLEAR, /* u32, 0 or 1: whether peers may clear the PMA's counters */
	STP_NL_A_COUNTERS,     /* unaligned u64s, in the order of STP_COUNTERS, which may grow */
	STP_NL_A_GID,	       /* nests GID_INDEX, ADDRESS and IFINDEX */
	STP_NL_A_GID_INDEX,    /* u32 */
	STP_NL_A_ADDRESS,      /* 16 bytes, with IPv4 mapped into IPv6 */
	STP_NL_A_CONTEXT,      /* u32; zero stands for the kernel's own clients */
	STP_NL_A_PID,	       /* u32, in the caller's PID namespace; zero if not visible there */
	STP_NL_A_COMMAND,      /* string */
	STP_NL_A_NUM_QPS,      /* u32 */
	STP_NL_A_NUM_CQS,      /* u32 */
	STP_NL_A_NUM_MRS,      /* u32 */
	STP_NL_A_QPN,	       /* u32 */
	STP_NL_A_QP_TYPE,      /* u32, an enum ibv_qp_type */
	STP_NL_A_QP_COUNTERS,  /* unaligned u64s: packets and bytes sent, then received */
	STP_NL_A_MAD,	       /* up to 256 bytes */
	/* The structs are the engine's. Their processes are numbered as PID is. */
	STP_NL_A_DEBUG_CONFIG, /* struct stp_debug_config */
	STP_NL_A_UPDATE,       /* struct stp_debug_update */
	STP_NL_A_QP_SUMMARY,   /* struct stp_qp_summary */
	STP_NL_A_TAP_SPEC,     /* struct stp_tap_spec */
	STP_NL_A_RECORDS,      /* the next bytes of a stream of struct stp_record */
	STP_NL_A_LOST,	       /* u32: the records that have found no room so far */
	STP_NL_A_PEER_SUMMARY, /* struct stp_peer_summary */
	STP_NL_NUM_ATTRIBUTES,
};

#endif
