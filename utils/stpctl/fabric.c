// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric.h"

#include <infiniband/mad.h>
#include <stdio.h>
#include <string.h>

#define GIGABIT	     1000000000ULL
#define FASTEST_LINK (1600 * GIGABIT)
#define TIMEOUT_MS   200

/* libibmad warns of every MAD that fails. Our own messages do not go through the stream. */
static void silence_library(void)
{
	FILE *nowhere = fopen("/dev/null", "we");

	if (nowhere)
		stderr = nowhere;
}

bool fabric_open(struct fabric *fabric, char *adapter, int adapter_port)
{
	int classes[] = { IB_SMI_CLASS, IB_PERFORMANCE_CLASS };

	fabric->adapter =
		mad_rpc_open_port(adapter, adapter_port, classes, STP_ARRAY_SIZE(classes));
	silence_library();
	return fabric->adapter;
}

void fabric_close(struct fabric *fabric)
{
	mad_rpc_close_port(fabric->adapter);
}

bool fabric_read(const struct fabric *fabric, u8 reading[PORT_COUNTERS_SIZE])
{
	ib_portid_t destination = { .lid = fabric->port.lid };
	u8 buffer[IB_MAD_SIZE] = { 0 };

	if (!pma_query_via(buffer, &destination, fabric->port.number, TIMEOUT_MS,
			   IB_GSI_PORT_COUNTERS, fabric->adapter))
		return false;
	memcpy(reading, buffer, PORT_COUNTERS_SIZE);
	return true;
}

bool fabric_clear(const struct fabric *fabric, u32 selection)
{
	ib_portid_t destination = { .lid = fabric->port.lid };
	u8 buffer[IB_MAD_SIZE] = { 0 };

	return performance_reset_via(buffer, &destination, fabric->port.number, selection,
				     TIMEOUT_MS, IB_GSI_PORT_COUNTERS, fabric->adapter);
}

/* PortInfo gives each of these as one bit. Returns zero for any other value. */
static u64 decode(u8 *port_info, enum MAD_FIELDS field, const u8 *by_bit, u32 count)
{
	u32 code = mad_get_field(port_info, 0, field);

	for (u32 bit = 0; bit < count; bit++) {
		if (code == 1U << bit)
			return by_bit[bit];
	}
	return 0;
}

u64 fabric_link_rate(const struct fabric *fabric)
{
	/* The second and third are gigabits a lane, rounded up. NDR's code may hide an XDR link. */
	static const u8 lanes[] = { 1, 4, 8, 12, 2 }, speeds[] = { 2, 4, 10 },
			extended[] = { 14, 25, 50, 200 };
	ib_portid_t destination = { .lid = fabric->port.lid };
	u8 info[IB_SMP_DATA_SIZE] = { 0 };
	u64 speed;

	if (!smp_query_via(info, &destination, IB_ATTR_PORT_INFO, fabric->port.number, TIMEOUT_MS,
			   fabric->adapter))
		return FASTEST_LINK;
	if (mad_get_field(info, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F))
		speed = decode(info, IB_PORT_LINK_SPEED_EXT_ACTIVE_F, extended, sizeof(extended));
	else
		speed = decode(info, IB_PORT_LINK_SPEED_ACTIVE_F, speeds, sizeof(speeds));
	speed *= decode(info, IB_PORT_LINK_WIDTH_ACTIVE_F, lanes, sizeof(lanes));
	return speed ? speed * GIGABIT : FASTEST_LINK;
}
