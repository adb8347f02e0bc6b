// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "port_counters.h"

#define DESCRIBE(id, name, unit, meaning) [STP_PORT_##id] = { #name, meaning, STP_UNIT_##unit },

const struct stp_counter_info stp_port_counter_info[STP_NUM_PORT_COUNTERS] = { STP_PORT_COUNTERS(
	DESCRIBE) };

/* A standard counter is the sum of its terms. One with none has no meaning without a cable. */
static const struct term {
	u8 sum;
	u8 part;
} terms[] = {
	{ STP_PORT_XMIT_DATA, STP_CTR_UDP_TX_BYTES },
	{ STP_PORT_XMIT_DATA, STP_CTR_LOCAL_TX_BYTES },
	{ STP_PORT_RCV_DATA, STP_CTR_UDP_RX_BYTES },
	{ STP_PORT_RCV_DATA, STP_CTR_LOCAL_RX_BYTES },
	{ STP_PORT_XMIT_PACKETS, STP_CTR_UDP_TX_PACKETS },
	{ STP_PORT_XMIT_PACKETS, STP_CTR_LOCAL_TX_PACKETS },
	{ STP_PORT_RCV_PACKETS, STP_CTR_UDP_RX_PACKETS },
	{ STP_PORT_RCV_PACKETS, STP_CTR_LOCAL_RX_PACKETS },
	{ STP_PORT_MULTICAST_XMIT, STP_CTR_TX_MULTICAST },
	{ STP_PORT_MULTICAST_RCV, STP_CTR_RX_MULTICAST },
	{ STP_PORT_XMIT_WAIT, STP_CTR_TX_WAITS },
	{ STP_PORT_LINK_DOWNED, STP_CTR_PORT_DOWNS },
	{ STP_PORT_RCV_ERRORS, STP_CTR_RX_BAD_ICRC },
	{ STP_PORT_RCV_ERRORS, STP_CTR_RX_MALFORMED },
	{ STP_PORT_RCV_ERRORS, STP_CTR_RX_SOCKET_DROPS },
	{ STP_PORT_XMIT_DISCARDS, STP_CTR_TX_DISCARDS },
	{ STP_PORT_RCV_CONSTRAINT, STP_CTR_RX_BAD_PKEY },
	{ STP_PORT_QP1_DROPPED, STP_CTR_RX_TRUNCATED_MADS },
	{ STP_PORT_LOCAL_PHYSICAL, STP_CTR_RX_BAD_ICRC },
	{ STP_PORT_MALFORMED, STP_CTR_RX_MALFORMED },
	{ STP_PORT_BUFFER_OVERRUN, STP_CTR_RX_SOCKET_DROPS },
	{ STP_PORT_INACTIVE, STP_CTR_TX_UNREACHABLE },
	{ STP_PORT_NEIGHBOR_MTU, STP_CTR_TX_OVERSIZED },
};

void stp_port_counters_derive(struct stp_port_counters *port, const struct stp_counters *device)
{
	u64 *value = port->value;

	stp_memset(port, 0, sizeof(*port));
	for (u32 i = 0; i < STP_ARRAY_SIZE(terms); i++)
		value[terms[i].sum] += device->value[terms[i].part];
	value[STP_PORT_UNICAST_XMIT] =
		value[STP_PORT_XMIT_PACKETS] - value[STP_PORT_MULTICAST_XMIT];
	value[STP_PORT_UNICAST_RCV] = value[STP_PORT_RCV_PACKETS] - value[STP_PORT_MULTICAST_RCV];
}
