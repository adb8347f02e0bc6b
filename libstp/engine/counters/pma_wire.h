/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The management datagrams of the performance class, and where each counter lies in them. */
#ifndef STP_ENGINE_COUNTERS_PMA_WIRE_H
#define STP_ENGINE_COUNTERS_PMA_WIRE_H

#include "port_counters.h"
#include "libstp/engine/wire/wire.h"

#define STP_PMA_CLASS	  0x04
#define STP_PMA_VERSION	  1 /* of the MAD and of the class */
#define STP_PMA_ALL_PORTS 0xff

enum stp_pma_offset {
	STP_PMA_AT_BASE_VERSION = 0,
	STP_PMA_AT_CLASS = 1,
	STP_PMA_AT_CLASS_VERSION = 2,
	STP_PMA_AT_METHOD = 3,
	STP_PMA_AT_STATUS = 4,
	STP_PMA_AT_TRANSACTION = 8,
	STP_PMA_AT_ATTRIBUTE = 16,
	STP_PMA_AT_MODIFIER = 20,
	STP_PMA_HEADER_SIZE = 24,
	STP_PMA_AT_DATA = 64,
	STP_PMA_AT_PORT_SELECT = 65,
	STP_PMA_AT_COUNTER_SELECT = 66,
	STP_PMA_AT_CAPABILITIES = 66, /* these two are in ClassPortInfo */
	STP_PMA_AT_CAPABILITIES2 = 68,
};

enum stp_pma_method {
	STP_PMA_GET = 0x01,
	STP_PMA_SET = 0x02,
	STP_PMA_TRAP = 0x05,
	STP_PMA_RESPONSE = 0x80,
};

enum stp_pma_status {
	STP_PMA_BUSY = 0x0001,
	STP_PMA_BAD_VERSION = 0x0004,
	STP_PMA_BAD_METHOD = 0x0008,
	STP_PMA_BAD_ATTRIBUTE = 0x000c, /* or a method that the attribute does not take */
	STP_PMA_BAD_VALUE = 0x001c,
};

#define STP_PMA_CLASS_PORT_INFO 0x0001

enum stp_pma_capability {
	STP_PMA_HAS_ALL_PORTS = 1 << 8,
	STP_PMA_HAS_EXTENDED = 1 << 9,
	STP_PMA_HAS_EXTENDED_TRAFFIC = 1 << 10, /* with no unicast and multicast counts */
	STP_PMA_HAS_XMIT_WAIT = 1 << 12,
	STP_PMA_HAS_QP1_DROPPED = 1 << 15,
	STP_PMA_HAS_EXTENDED_ERRORS = 1 << 6, /* in the second word */
};

/* Offsets and widths are in bits, from the top of the attribute's first byte. */
struct stp_pma_field {
	u8 counter;
	u16 offset;
	u8 width;
	u8 select_bit; /* those of CounterSelect2 follow CounterSelect's 16 */
};

enum stp_pma_attribute_index {
	STP_PMA_COUNTERS,
	STP_PMA_EXTENDED,
	STP_PMA_RCV_DETAILS,
	STP_PMA_XMIT_DETAILS,
	STP_PMA_NUM_ATTRIBUTES,
};

struct stp_pma_attribute {
	const char *name;
	u16 id;
	u32 num_fields;
	const struct stp_pma_field *fields;
	struct stp_pma_field select2; /* of no width if there is none */
};

extern const struct stp_pma_attribute stp_pma_attributes[STP_PMA_NUM_ATTRIBUTES];

#define stp_pma_for_each_field(field, attribute)                        \
	for (const struct stp_pma_field *(field) = (attribute)->fields; \
	     (field) < (attribute)->fields + (attribute)->num_fields; (field)++)

static inline u64 stp_pma_field_max(const struct stp_pma_field *field)
{
	return ~0ULL >> (64 - field->width);
}

/* `data` is the attribute, not the whole MAD. The field must be zero before it is put. */
u64 stp_pma_field_get(const struct stp_pma_field *field, const u8 *data);
void stp_pma_field_put(const struct stp_pma_field *field, u8 *data, u64 value);

#endif
