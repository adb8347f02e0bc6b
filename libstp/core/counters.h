/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The 64-bit counters. They never saturate and nothing clears them. */
#ifndef STP_CORE_COUNTERS_H
#define STP_CORE_COUNTERS_H

#include "base.h"

/* X(identifier, name, meaning). Names are public; new counters go at the end. */
#define STP_COUNTERS(X)                                                                            \
	X(UDP_TX_PACKETS, udp_tx_packets, "packets sent over UDP")                                 \
	X(UDP_TX_BYTES, udp_tx_bytes, "bytes sent over UDP, from the IP header on")                \
	X(UDP_RX_PACKETS, udp_rx_packets, "packets received over UDP")                             \
	X(UDP_RX_BYTES, udp_rx_bytes, "bytes received over UDP, from the IP header on")            \
	X(LOCAL_TX_PACKETS, local_tx_packets, "packets sent through shared memory")                \
	X(LOCAL_TX_BYTES, local_tx_bytes, "bytes sent through shared memory, from the BTH on")     \
	X(LOCAL_RX_PACKETS, local_rx_packets, "packets received through shared memory")            \
	X(LOCAL_RX_BYTES, local_rx_bytes, "bytes received through shared memory, from the BTH on") \
	X(PLACED_BYTES, placed_bytes, "payload bytes that landed with no copy in between")         \
	X(COPIED_BYTES, copied_bytes, "payload bytes copied out of a buffer of the device")        \
	X(TX_DISCARDS, tx_discards, "packets that the host could not send")                        \
	X(RX_MALFORMED, rx_malformed, "packets dropped as short or ill-formed")                    \
	X(RX_BAD_ICRC, rx_bad_icrc, "packets dropped for a wrong ICRC")                            \
	X(RX_UNKNOWN_QP, rx_unknown_qp, "packets dropped for naming no QP")                        \
	X(RX_WRONG_SOURCE, rx_wrong_source, "packets dropped for not coming from the QP's peer")   \
	X(RX_BAD_PKEY, rx_bad_pkey, "packets dropped for a foreign partition key")                 \
	X(RX_BAD_COOKIE, rx_bad_cookie, "scheduled packets dropped for a wrong cookie")            \
	X(RX_UNEXPECTED, rx_unexpected, "packets dropped as having no place in the QP's state")    \
	X(RX_SOCKET_DROPS, rx_socket_drops, "datagrams that the receiving socket dropped")         \
	X(DUPLICATE_REQUEST, duplicate_request, "requests received again")                         \
	X(OUT_OF_SEQUENCE, out_of_sequence, "requests received ahead of their turn")               \
	X(OUT_OF_BUFFER, out_of_buffer, "requests that found no receive posted")                   \
	X(PACKET_SEQ_ERR, packet_seq_err, "sequence NAKs received")                                \
	X(IMPLIED_NAK_SEQ_ERR, implied_nak_seq_err, "responses found missing")                     \
	X(RNR_NAKS, rnr_naks, "RNR NAKs received")                                                 \
	X(LOCAL_ACK_TIMEOUT_ERR, local_ack_timeout_err, "acknowledgement timeouts")                \
	X(REFUSED_REQUESTS, refused_requests, "requests answered with a fatal NAK")                \
	X(ERROR_COMPLETIONS, error_completions, "completions with an error other than a flush")    \
	X(CQ_OVERRUNS, cq_overruns, "completion queues that overflowed")                           \
	X(SCHEDULED_CONNECTIONS, scheduled_connections, "QPs that agreed on scheduled transfer")   \
	X(SCHEDULED_TRANSFERS, scheduled_transfers, "scheduled transfers received whole")          \
	X(GRANTS, grants, "grants given")                                                          \
	X(REPAIRED_BYTES, repaired_bytes, "bytes of scheduled transfers sent again")               \
	X(DUPLICATE_DATA, duplicate_data, "Data packets received again")                           \
	X(PROBES, probes, "Request_State packets sent")                                            \
	X(RING_FAULTS, ring_faults, "descriptors or shared rings found ill-formed")                \
	X(RX_BAD_QKEY, rx_bad_qkey, "datagrams dropped for a wrong Q_Key")

#define STP_COUNTER_ID(id, name, meaning) STP_CTR_##id,
enum stp_counter {
	STP_COUNTERS(STP_COUNTER_ID) STP_NUM_COUNTERS
};
#undef STP_COUNTER_ID

/* One writer at a time; anybody may read with stp_read_once(). */
struct stp_counters {
	u64 value[STP_NUM_COUNTERS];
};

struct stp_counter_info {
	const char *name;
	const char *meaning;
};

extern const struct stp_counter_info stp_counter_info[STP_NUM_COUNTERS];

static inline void stp_counter_add(struct stp_counters *counters, enum stp_counter which, u64 n)
{
	stp_write_once(&counters->value[which], counters->value[which] + n);
}

#endif
