// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "pma_wire.h"

static const struct stp_pma_field counters[] = {
	{ STP_PORT_SYMBOL_ERROR, 32, 16, 0 },	    { STP_PORT_LINK_RECOVERY, 48, 8, 1 },
	{ STP_PORT_LINK_DOWNED, 56, 8, 2 },	    { STP_PORT_RCV_ERRORS, 64, 16, 3 },
	{ STP_PORT_REMOTE_PHYSICAL, 80, 16, 4 },    { STP_PORT_SWITCH_RELAY, 96, 16, 5 },
	{ STP_PORT_XMIT_DISCARDS, 112, 16, 6 },	    { STP_PORT_XMIT_CONSTRAINT, 128, 8, 7 },
	{ STP_PORT_RCV_CONSTRAINT, 136, 8, 8 },	    { STP_PORT_LINK_INTEGRITY, 152, 4, 9 },
	{ STP_PORT_EXCESSIVE_OVERRUN, 156, 4, 10 }, { STP_PORT_QP1_DROPPED, 160, 16, 17 },
	{ STP_PORT_VL15_DROPPED, 176, 16, 11 },	    { STP_PORT_XMIT_DATA, 192, 32, 12 },
	{ STP_PORT_RCV_DATA, 224, 32, 13 },	    { STP_PORT_XMIT_PACKETS, 256, 32, 14 },
	{ STP_PORT_RCV_PACKETS, 288, 32, 15 },	    { STP_PORT_XMIT_WAIT, 320, 32, 16 },
};

static const struct stp_pma_field extended[] = {
	{ STP_PORT_XMIT_DATA, 64, 64, 0 },
	{ STP_PORT_RCV_DATA, 128, 64, 1 },
	{ STP_PORT_XMIT_PACKETS, 192, 64, 2 },
	{ STP_PORT_RCV_PACKETS, 256, 64, 3 },
	{ STP_PORT_UNICAST_XMIT, 320, 64, 4 },
	{ STP_PORT_UNICAST_RCV, 384, 64, 5 },
	{ STP_PORT_MULTICAST_XMIT, 448, 64, 6 },
	{ STP_PORT_MULTICAST_RCV, 512, 64, 7 },
	{ STP_PORT_SYMBOL_ERROR, 576, 64, 16 },
	{ STP_PORT_LINK_RECOVERY, 640, 64, 17 },
	{ STP_PORT_LINK_DOWNED, 704, 64, 18 },
	{ STP_PORT_RCV_ERRORS, 768, 64, 19 },
	{ STP_PORT_REMOTE_PHYSICAL, 832, 64, 20 },
	{ STP_PORT_SWITCH_RELAY, 896, 64, 21 },
	{ STP_PORT_XMIT_DISCARDS, 960, 64, 22 },
	{ STP_PORT_XMIT_CONSTRAINT, 1024, 64, 23 },
	{ STP_PORT_RCV_CONSTRAINT, 1088, 64, 24 },
	{ STP_PORT_LINK_INTEGRITY, 1152, 64, 25 },
	{ STP_PORT_EXCESSIVE_OVERRUN, 1216, 64, 26 },
	{ STP_PORT_VL15_DROPPED, 1280, 64, 27 },
	{ STP_PORT_XMIT_WAIT, 1344, 64, 28 },
	{ STP_PORT_QP1_DROPPED, 1408, 64, 29 },
};

static const struct stp_pma_field rcv_details[] = {
	{ STP_PORT_LOCAL_PHYSICAL, 32, 16, 0 }, { STP_PORT_MALFORMED, 48, 16, 1 },
	{ STP_PORT_BUFFER_OVERRUN, 64, 16, 2 }, { STP_PORT_DLID_MAPPING, 80, 16, 3 },
	{ STP_PORT_VL_MAPPING, 96, 16, 4 },	{ STP_PORT_LOOPING, 112, 16, 5 },
};

static const struct stp_pma_field xmit_details[] = {
	{ STP_PORT_INACTIVE, 32, 16, 0 },
	{ STP_PORT_NEIGHBOR_MTU, 48, 16, 1 },
	{ STP_PORT_SW_LIFETIME, 64, 16, 2 },
	{ STP_PORT_HOQ_LIFETIME, 80, 16, 3 },
};

#define FIELDS(array) .num_fields = STP_ARRAY_SIZE(array), .fields = (array)

const struct stp_pma_attribute stp_pma_attributes[STP_PMA_NUM_ATTRIBUTES] = {
	[STP_PMA_COUNTERS] = { .name = "PortCounters",
			       .id = 0x12,
			       FIELDS(counters),
			       .select2 = { .offset = 144, .width = 8 } },
	[STP_PMA_EXTENDED] = { .name = "PortCountersExtended",
			       .id = 0x1d,
			       FIELDS(extended),
			       .select2 = { .offset = 32, .width = 32 } },
	[STP_PMA_RCV_DETAILS] = { .name = "PortRcvErrorDetails", .id = 0x15, FIELDS(rcv_details) },
	[STP_PMA_XMIT_DETAILS] = { .name = "PortXmitDiscardDetails",
				   .id = 0x16,
				   FIELDS(xmit_details) },
};

/* A field is whole bytes, or lies within one. */
static unsigned int bits_after(const struct stp_pma_field *field)
{
	return -(field->offset + field->width) & 7;
}

u64 stp_pma_field_get(const struct stp_pma_field *field, const u8 *data)
{
	data += field->offset / 8;
	if (field->width >= 8)
		return stp_get_be(data, field->width / 8);
	return *data >> bits_after(field) & ((1U << field->width) - 1);
}

void stp_pma_field_put(const struct stp_pma_field *field, u8 *data, u64 value)
{
	data += field->offset / 8;
	if (field->width >= 8)
		stp_put_be(data, field->width / 8, value);
	else
		*data |= value << bits_after(field);
}
