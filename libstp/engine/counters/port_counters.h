/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* InfiniBand's standard counters of a port, at 64 bits, and how our own counters add up to them. */
#ifndef STP_ENGINE_COUNTERS_PORT_COUNTERS_H
#define STP_ENGINE_COUNTERS_PORT_COUNTERS_H

#include "counters.h"

/* X(identifier, name, unit, meaning). The names are those of sysfs, where it has one. */
#define STP_PORT_COUNTERS(X)                                                                      \
	X(XMIT_DATA, port_xmit_data, WORDS, "data sent, headers included")                        \
	X(RCV_DATA, port_rcv_data, WORDS, "data received, headers included")                      \
	X(XMIT_PACKETS, port_xmit_packets, PACKETS, "packets sent")                               \
	X(RCV_PACKETS, port_rcv_packets, PACKETS, "packets received")                             \
	X(UNICAST_XMIT, unicast_xmit_packets, PACKETS, "packets sent to one port")                \
	X(UNICAST_RCV, unicast_rcv_packets, PACKETS, "packets received for this port alone")      \
	X(MULTICAST_XMIT, multicast_xmit_packets, PACKETS, "packets sent to a group")             \
	X(MULTICAST_RCV, multicast_rcv_packets, PACKETS, "packets received for a group")          \
	X(XMIT_WAIT, port_xmit_wait, EVENTS, "waits for room to send")                            \
	X(SYMBOL_ERROR, symbol_error, EVENTS, "errors on a physical lane")                        \
	X(LINK_RECOVERY, link_error_recovery, EVENTS, "times that the link was retrained")        \
	X(LINK_DOWNED, link_downed, EVENTS, "times that the link went down")                      \
	X(RCV_ERRORS, port_rcv_errors, PACKETS, "packets damaged, ill-formed or overrun")         \
	X(REMOTE_PHYSICAL, port_rcv_remote_physical_errors, PACKETS,                              \
	  "packets marked bad upstream")                                                          \
	X(SWITCH_RELAY, port_rcv_switch_relay_errors, PACKETS,                                    \
	  "packets that could not be relayed")                                                    \
	X(XMIT_DISCARDS, port_xmit_discards, PACKETS, "packets discarded on the way out")         \
	X(XMIT_CONSTRAINT, port_xmit_constraint_errors, PACKETS, "packets that a filter kept in") \
	X(RCV_CONSTRAINT, port_rcv_constraint_errors, PACKETS, "packets of a foreign partition")  \
	X(LINK_INTEGRITY, local_link_integrity_errors, EVENTS, "bursts of physical errors")       \
	X(EXCESSIVE_OVERRUN, excessive_buffer_overrun_errors, EVENTS, "bursts of overruns")       \
	X(VL15_DROPPED, VL15_dropped, PACKETS, "subnet management packets dropped")               \
	X(QP1_DROPPED, qp1_dropped, PACKETS, "management packets dropped on QP1")                 \
	X(LOCAL_PHYSICAL, port_local_physical_errors, PACKETS, "packets that failed their CRC")   \
	X(MALFORMED, port_malformed_packet_errors, PACKETS, "packets that were ill-formed")       \
	X(BUFFER_OVERRUN, port_buffer_overrun_errors, PACKETS, "packets lost to a full buffer")   \
	X(DLID_MAPPING, port_dlid_mapping_errors, PACKETS, "packets with no route in a switch")   \
	X(VL_MAPPING, port_vl_mapping_errors, PACKETS, "packets with no lane in a switch")        \
	X(LOOPING, port_looping_errors, PACKETS, "packets routed back to where they came in")     \
	X(INACTIVE, port_inactive_discards, PACKETS, "packets discarded for want of a way out")   \
	X(NEIGHBOR_MTU, port_neighbor_mtu_discards, PACKETS, "packets discarded as too long")     \
	X(SW_LIFETIME, port_sw_lifetime_limit_discards, PACKETS, "packets too long in a switch")  \
	X(HOQ_LIFETIME, port_sw_hoq_lifetime_limit_discards, PACKETS, "packets too long in a queue")

#define STP_PORT_COUNTER_ID(id, name, unit, meaning) STP_PORT_##id,
enum stp_port_counter {
	STP_PORT_COUNTERS(STP_PORT_COUNTER_ID) STP_NUM_PORT_COUNTERS
};
#undef STP_PORT_COUNTER_ID

/* Those that counters/ has come first. */
#define STP_NUM_SYSFS_PORT_COUNTERS (STP_PORT_VL15_DROPPED + 1)

/* Data is held in bytes here, and becomes words only when it is shown. */
struct stp_port_counters {
	u64 value[STP_NUM_PORT_COUNTERS];
};

extern const struct stp_counter_info stp_port_counter_info[STP_NUM_PORT_COUNTERS];

void stp_port_counters_derive(struct stp_port_counters *port, const struct stp_counters *device);

/* How far to shift a held value right for it to be in its unit. */
static inline unsigned int stp_port_counter_shift(enum stp_port_counter which)
{
	return stp_port_counter_info[which].unit == STP_UNIT_WORDS ? 2 : 0;
}

static inline u64 stp_port_counter_in_units(const struct stp_port_counters *port,
					    enum stp_port_counter which)
{
	return port->value[which] >> stp_port_counter_shift(which);
}

#endif
