/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The 64-bit counters. They never saturate and nothing clears them. */
#ifndef STP_ENGINE_COUNTERS_COUNTERS_H
#define STP_ENGINE_COUNTERS_COUNTERS_H

#include "libstp/engine/base/base.h"

/* X(identifier, name, unit, meaning). Names are public; new counters go at the end. */
#define STP_COUNTERS(X)                                                                            \
	X(UDP_TX_PACKETS, udp_tx_packets, PACKETS, "datagrams sent over UDP")                      \
	X(UDP_TX_BYTES, udp_tx_bytes, BYTES, "bytes sent over UDP, from the IP header on")         \
	X(UDP_RX_PACKETS, udp_rx_packets, PACKETS, "datagrams received over UDP")                  \
	X(UDP_RX_BYTES, udp_rx_bytes, BYTES, "bytes received over UDP, from the IP header on")     \
	X(LOCAL_TX_PACKETS, local_tx_packets, PACKETS, "packets sent through shared memory")       \
	X(LOCAL_TX_BYTES, local_tx_bytes, BYTES,                                                   \
	  "bytes sent through shared memory, from the BTH on")                                     \
	X(LOCAL_RX_PACKETS, local_rx_packets, PACKETS, "packets received through shared memory")   \
	X(LOCAL_RX_BYTES, local_rx_bytes, BYTES,                                                   \
	  "bytes received through shared memory, from the BTH on")                                 \
	X(PLACED_BYTES, placed_bytes, BYTES, "payload bytes that landed with no copy in between")  \
	X(COPIED_BYTES, copied_bytes, BYTES, "payload bytes copied out of a buffer of the device") \
	X(TX_DISCARDS, tx_discards, PACKETS, "packets that the host could not send")               \
	X(RX_MALFORMED, rx_malformed, PACKETS, "packets dropped as short or ill-formed")           \
	X(RX_BAD_ICRC, rx_bad_icrc, PACKETS, "packets dropped for a wrong ICRC or CRC")            \
	X(RX_UNKNOWN_QP, rx_unknown_qp, PACKETS, "packets dropped for naming no QP")               \
	X(RX_WRONG_SOURCE, rx_wrong_source, PACKETS,                                               \
	  "packets dropped for not coming from the QP's peer")                                     \
	X(RX_BAD_PKEY, rx_bad_pkey, PACKETS, "packets dropped for a foreign partition key")        \
	X(RX_BAD_COOKIE, rx_bad_cookie, PACKETS, "packets dropped as of no connection")            \
	X(RX_UNEXPECTED, rx_unexpected, PACKETS,                                                   \
	  "packets dropped as having no place in the QP's state")                                  \
	X(RX_SOCKET_DROPS, rx_socket_drops, PACKETS,                                               \
	  "datagrams that the receiving socket dropped")                                           \
	X(DUPLICATE_REQUEST, duplicate_request, PACKETS, "requests received again")                \
	X(OUT_OF_SEQUENCE, out_of_sequence, PACKETS, "requests received ahead of their turn")      \
	X(OUT_OF_BUFFER, out_of_buffer, PACKETS, "requests that found no receive posted")          \
	X(PACKET_SEQ_ERR, packet_seq_err, EVENTS, "sequence NAKs received")                        \
	X(IMPLIED_NAK_SEQ_ERR, implied_nak_seq_err, EVENTS, "responses found missing")             \
	X(RNR_NAKS, rnr_naks, EVENTS, "RNR NAKs received")                                         \
	X(LOCAL_ACK_TIMEOUT_ERR, local_ack_timeout_err, EVENTS, "acknowledgement timeouts")        \
	X(REFUSED_REQUESTS, refused_requests, PACKETS, "requests answered with a fatal NAK")       \
	X(ERROR_COMPLETIONS, error_completions, EVENTS,                                            \
	  "completions with an error other than a flush")                                          \
	X(CQ_OVERRUNS, cq_overruns, EVENTS, "completion queues that overflowed")                   \
	X(SCHEDULED_CONNECTIONS, scheduled_connections, EVENTS,                                    \
	  "peers that agreed on scheduled transfer")                                               \
	X(SCHEDULED_TRANSFERS, scheduled_transfers, EVENTS,                                        \
	  "long messages and transfers that came from a peer")                                     \
	X(GRANTS, grants, EVENTS, "grants given")                                                  \
	X(REPAIRED_BYTES, repaired_bytes, BYTES, "bytes sent again to a peer")                     \
	X(DUPLICATE_DATA, duplicate_data, PACKETS, "datagrams of a peer's stream received again")  \
	X(PROBES, probes, PACKETS, "probes sent for a report or a lost tail")                      \
	X(RING_FAULTS, ring_faults, EVENTS, "descriptors or shared rings found ill-formed")        \
	X(RX_BAD_QKEY, rx_bad_qkey, PACKETS, "datagrams dropped for a wrong Q_Key")                \
	X(TX_MULTICAST, tx_multicast, PACKETS, "packets sent to a multicast group")                \
	X(RX_MULTICAST, rx_multicast, PACKETS, "packets received for a multicast group")           \
	X(TX_WAITS, tx_waits, EVENTS, "times that a QP found its ring or socket full")             \
	X(TX_UNREACHABLE, tx_unreachable, PACKETS, "discards for want of a route or a peer")       \
	X(TX_OVERSIZED, tx_oversized, PACKETS, "discards for exceeding the path's MTU")            \
	X(RING_OVERRUNS, ring_overruns, PACKETS, "discards because a ring or socket stayed full")  \
	X(RX_TRUNCATED_MADS, rx_truncated_mads, PACKETS, "MADs dropped as short")                  \
	X(PORT_DOWNS, port_downs, EVENTS, "times that the port went down")                         \
	X(CM_CONNECTIONS, cm_connections, EVENTS, "connections that the CM established")           \
	X(CM_RETRIES, cm_retries, PACKETS, "CM messages sent again for want of an answer")         \
	X(CM_DUPLICATES, cm_duplicates, PACKETS, "CM messages received again, or too late")        \
	X(CM_BACKLOG_DROPS, cm_backlog_drops, PACKETS,                                             \
	  "connection requests dropped for want of room")                                          \
	X(UNITS_PLACED, units_placed, EVENTS, "units placed in the buffer of their tag")           \
	X(UNITS_REFUSED, units_refused, EVENTS, "units reported as not placed, or not whole")      \
	X(EARLY_BYTES, early_bytes, BYTES, "bytes held until an earlier datagram came")            \
	X(MAPPED_BYTES, mapped_bytes, BYTES, "payload bytes moved through a mapped region")        \
	X(DURABLE_FLUSHES, durable_flushes, EVENTS, "FLUSH requests whose bytes reached the disk") \
	X(FAILED_FLUSHES, failed_flushes, EVENTS, "FLUSH requests whose sync failed")              \
	X(INJECTED_LOSSES, injected_losses, PACKETS, "packets dropped on purpose")                 \
	X(INJECTED_DUPLICATES, injected_duplicates, PACKETS, "packets sent twice on purpose")      \
	X(INJECTED_REORDERINGS, injected_reorderings, PACKETS, "packets held back on purpose")     \
	X(INJECTED_CORRUPTIONS, injected_corruptions, PACKETS, "packets spoiled on purpose")       \
	X(INJECTED_ERRORS, injected_errors, EVENTS, "QPs failed on purpose")                       \
	X(CNPS_SENT, cnps_sent, PACKETS, "congestion notifications sent")                          \
	X(CNPS_RECEIVED, cnps_received, PACKETS, "congestion notifications received")              \
	X(ECN_MARKS, ecn_marks, PACKETS, "packets received with a mark of congestion")             \
	X(PINGS, pings, PACKETS, "Pings and Pongs sent about overdue answers")

#define STP_COUNTER_ID(id, name, unit, meaning) STP_CTR_##id,
enum stp_counter {
	STP_COUNTERS(STP_COUNTER_ID) STP_NUM_COUNTERS
};
#undef STP_COUNTER_ID

/* One writer at a time; anybody may read with stp_read_once(). */
struct stp_counters {
	u64 value[STP_NUM_COUNTERS];
};

/* What a QP has sent and accepted. The bytes are payload, and repeats count again. */
struct stp_qp_counters {
	u64 tx_packets, tx_bytes;
	u64 rx_packets, rx_bytes;
};

enum stp_unit {
	STP_UNIT_EVENTS,
	STP_UNIT_PACKETS,
	STP_UNIT_BYTES,
	STP_UNIT_WORDS, /* of four bytes */
};

struct stp_counter_info {
	const char *name;
	const char *meaning;
	enum stp_unit unit;
};

extern const struct stp_counter_info stp_counter_info[STP_NUM_COUNTERS];

static inline void stp_counter_add(struct stp_counters *counters, enum stp_counter which, u64 n)
{
	stp_write_once(&counters->value[which], counters->value[which] + n);
}

/* Compares two readings of one counter, which may have wrapped between them. */
static inline bool stp_counter_is_later(u64 reading, u64 other)
{
	return (s64)(reading - other) > 0;
}

#endif
