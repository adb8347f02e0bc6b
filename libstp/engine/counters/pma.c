// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "pma.h"

#define RESPONSE_TIME 18 /* 4.096 us << 18, about a second */

static void advance(struct stp_pma *pma, enum stp_port_counter which, u64 total)
{
	unsigned int shift = stp_port_counter_shift(which);
	u64 before = pma->totals.value[which];
	u64 units = (total - before + (before & ((1U << shift) - 1))) >> shift;

	/* A difference of two counters that are read while they move can seem to step back. */
	if (!stp_counter_is_later(total, before))
		return;
	pma->totals.value[which] = total;
	for (u32 i = 0; i < STP_PMA_NUM_ATTRIBUTES; i++)
		pma->shown[i][which] += stp_min(units, ~pma->shown[i][which]);
}

bool stp_pma_sample(struct stp_pma *pma)
{
	struct stp_port_counters totals;

	if (!pma->collect(pma, &totals))
		return false;
	for (u32 which = 0; which < STP_NUM_PORT_COUNTERS; which++)
		advance(pma, which, totals.value[which]);
	return true;
}

static u16 capabilities(const struct stp_pma *pma)
{
	return STP_PMA_HAS_XMIT_WAIT | STP_PMA_HAS_QP1_DROPPED |
	       (pma->has_siblings ? 0 : STP_PMA_HAS_ALL_PORTS) |
	       (pma->is_harvested ? STP_PMA_HAS_EXTENDED_TRAFFIC : STP_PMA_HAS_EXTENDED);
}

static u16 describe_class(const struct stp_pma *pma, const u8 *request, u8 *reply)
{
	if (request[STP_PMA_AT_METHOD] != STP_PMA_GET)
		return STP_PMA_BAD_ATTRIBUTE;
	reply[STP_PMA_AT_DATA] = STP_PMA_VERSION;
	reply[STP_PMA_AT_DATA + 1] = STP_PMA_VERSION;
	stp_put_be(reply + STP_PMA_AT_CAPABILITIES, 2, capabilities(pma));
	stp_put_be(reply + STP_PMA_AT_CAPABILITIES2, 4,
		   STP_PMA_HAS_EXTENDED_ERRORS | RESPONSE_TIME);
	return 0;
}

/* Returns the select bits of a request, having echoed them and its port. */
static u64 take_selection(const struct stp_pma_attribute *attribute, const u8 *request, u8 *reply)
{
	u64 first = stp_get_be(request + STP_PMA_AT_COUNTER_SELECT, 2);
	u64 second = stp_pma_field_get(&attribute->select2, request + STP_PMA_AT_DATA);

	reply[STP_PMA_AT_PORT_SELECT] = request[STP_PMA_AT_PORT_SELECT];
	stp_put_be(reply + STP_PMA_AT_COUNTER_SELECT, 2, first);
	stp_pma_field_put(&attribute->select2, reply + STP_PMA_AT_DATA, second);
	return first | second << 16;
}

static u16 serve_counters(struct stp_pma *pma, enum stp_pma_asker asker, u32 index,
			  const u8 *request, u8 *reply)
{
	const struct stp_pma_attribute *attribute = &stp_pma_attributes[index];
	bool clears = request[STP_PMA_AT_METHOD] == STP_PMA_SET;
	u8 port = request[STP_PMA_AT_PORT_SELECT];
	u64 selection;

	if (pma->is_harvested && index > STP_PMA_EXTENDED)
		return STP_PMA_BAD_ATTRIBUTE;
	/* Port 0 is what perfquery asks for when it is given a LID alone. */
	if (port != pma->port && (pma->has_siblings || (port && port != STP_PMA_ALL_PORTS)))
		return STP_PMA_BAD_VALUE;
	if (clears && asker == STP_PMA_REMOTE && !pma->allows_remote_clears)
		return STP_PMA_BAD_ATTRIBUTE;
	if (!stp_pma_sample(pma))
		return STP_PMA_BUSY;

	selection = take_selection(attribute, request, reply);
	stp_pma_for_each_field(field, attribute) {
		u64 *shown = &pma->shown[index][field->counter];
		u64 value;

		if (clears && selection >> field->select_bit & 1)
			*shown = 0;
		value = asker == STP_PMA_SYSFS
				? stp_port_counter_in_units(&pma->totals, field->counter)
				: *shown;
		stp_pma_field_put(field, reply + STP_PMA_AT_DATA,
				  stp_min(value, stp_pma_field_max(field)));
	}
	return 0;
}

/* Returns the status. */
static u16 serve(struct stp_pma *pma, enum stp_pma_asker asker, const u8 *request, u8 *reply)
{
	u16 id = stp_get_be(request + STP_PMA_AT_ATTRIBUTE, 2);
	u8 method = request[STP_PMA_AT_METHOD];
	u32 index = 0;

	if (request[STP_PMA_AT_BASE_VERSION] != STP_PMA_VERSION ||
	    request[STP_PMA_AT_CLASS_VERSION] != STP_PMA_VERSION)
		return STP_PMA_BAD_VERSION;
	if (method != STP_PMA_GET && method != STP_PMA_SET)
		return STP_PMA_BAD_METHOD;
	while (index < STP_PMA_NUM_ATTRIBUTES && stp_pma_attributes[index].id != id)
		index++;
	if (index == STP_PMA_NUM_ATTRIBUTES && id != STP_PMA_CLASS_PORT_INFO)
		return STP_PMA_BAD_ATTRIBUTE;
	if (stp_get_be(request + STP_PMA_AT_MODIFIER, 4))
		return STP_PMA_BAD_VALUE;
	if (id == STP_PMA_CLASS_PORT_INFO)
		return describe_class(pma, request, reply);
	return serve_counters(pma, asker, index, request, reply);
}

enum stp_pma_verdict stp_pma_process(struct stp_pma *pma, enum stp_pma_asker asker,
				     const u8 *request, u32 size, u8 *reply)
{
	u16 status;
	u8 method;

	if (size < STP_MAD_SIZE)
		return STP_PMA_TRUNCATED;
	method = request[STP_PMA_AT_METHOD];
	if (request[STP_PMA_AT_CLASS] != STP_PMA_CLASS || method & STP_PMA_RESPONSE ||
	    method == STP_PMA_TRAP)
		return STP_PMA_PASSED;

	stp_memset(reply, 0, STP_MAD_SIZE);
	stp_memcpy(reply, request, STP_PMA_HEADER_SIZE);
	status = serve(pma, asker, request, reply);
	reply[STP_PMA_AT_METHOD] =
		STP_PMA_RESPONSE | (method == STP_PMA_SET ? STP_PMA_GET : method);
	stp_put_be(reply + STP_PMA_AT_STATUS, 2, status);
	return method == STP_PMA_SET && !status ? STP_PMA_CLEARED : STP_PMA_ANSWERED;
}
