// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "message.h"

/* Base version 1, the CM's class, class version 2, method Send. */
#define MAD_IDENTITY   0x01070203
#define PERMISSIVE_LID 0xffff
#define LARGEST_MTU    5

enum {
	AT_TRANSACTION = 8,
	AT_ATTRIBUTE = 16,
	AT_BODY = 24,
	AT_REQ_LIDS = AT_BODY + 52,
	AT_REQ_SENDER_GID = AT_BODY + 56,
	AT_REQ_RECEIVER_GID = AT_BODY + 72,
};

/* Placed as in the specification's tables: a byte of the body, a bit from its top, a width. */
struct field {
	u8 byte, bit, width;
	u8 member; /* a u64 if the width is 64, else a u32 */
};

#define FIELD(name, byte, bit, width)                                   \
	{                                                               \
		byte, bit, width, offsetof(struct stp_cm_message, name) \
	}
#define BOTH_IDS FIELD(sender_id, 0, 0, 32), FIELD(receiver_id, 4, 0, 32)

static const struct field req_fields[] = {
	FIELD(sender_id, 0, 0, 32),
	FIELD(service_id, 8, 0, 64),
	FIELD(guid, 16, 0, 64),
	FIELD(offer.qkey, 28, 0, 32),
	FIELD(offer.qpn, 32, 0, 24),
	FIELD(offer.responder_resources, 35, 0, 8),
	FIELD(offer.initiator_depth, 39, 0, 8),
	FIELD(receiver_timeout, 43, 0, 5),
	FIELD(path.transport, 43, 5, 2),
	FIELD(offer.flow_control, 43, 7, 1),
	FIELD(offer.psn, 44, 0, 24),
	FIELD(sender_timeout, 47, 0, 5),
	FIELD(path.retry_count, 47, 5, 3),
	FIELD(pkey, 48, 0, 16),
	FIELD(path.mtu, 50, 0, 4),
	FIELD(offer.rnr_retry_count, 50, 5, 3),
	FIELD(max_retries, 51, 0, 4),
	FIELD(offer.srq, 51, 4, 1),
	FIELD(path.flow_label, 88, 0, 20),
	FIELD(path.traffic_class, 92, 0, 8),
	FIELD(path.hop_limit, 93, 0, 8),
	FIELD(path.ack_timeout, 95, 0, 5),
};

static const struct field mra_fields[] = {
	BOTH_IDS,
	FIELD(subject, 8, 0, 2),
	FIELD(sender_timeout, 9, 0, 5),
};

static const struct field rej_fields[] = {
	BOTH_IDS,
	FIELD(subject, 8, 0, 2),
	FIELD(info_length, 9, 0, 7),
	FIELD(status, 10, 0, 16),
	FIELD(guid, 12, 0, 64),
};

static const struct field rep_fields[] = {
	BOTH_IDS,
	FIELD(offer.qkey, 8, 0, 32),
	FIELD(offer.qpn, 12, 0, 24),
	FIELD(offer.psn, 20, 0, 24),
	FIELD(offer.responder_resources, 24, 0, 8),
	FIELD(offer.initiator_depth, 25, 0, 8),
	FIELD(ack_delay, 26, 0, 5),
	FIELD(offer.flow_control, 26, 7, 1),
	FIELD(offer.rnr_retry_count, 27, 0, 3),
	FIELD(offer.srq, 27, 3, 1),
	FIELD(guid, 28, 0, 64),
};

static const struct field id_fields[] = { BOTH_IDS };
static const struct field dreq_fields[] = { BOTH_IDS, FIELD(offer.qpn, 8, 0, 24) };

static const struct field sidr_req_fields[] = {
	FIELD(sender_id, 0, 0, 32),
	FIELD(pkey, 4, 0, 16),
	FIELD(service_id, 8, 0, 64),
};

static const struct field sidr_rep_fields[] = {
	FIELD(receiver_id, 0, 0, 32), FIELD(status, 4, 0, 8),	    FIELD(offer.qpn, 8, 0, 24),
	FIELD(service_id, 12, 0, 64), FIELD(offer.qkey, 20, 0, 32),
};

#define LAYOUT(kind, fields, private_size) \
	[STP_CM_##kind - STP_CM_REQ] = { fields, STP_ARRAY_SIZE(fields), private_size }

/* Private data fills the end of the MAD. */
static const struct layout {
	const struct field *fields;
	u32 count;
	u32 private_size;
} layouts[] = {
	LAYOUT(REQ, req_fields, 92),
	LAYOUT(MRA, mra_fields, 222),
	LAYOUT(REJ, rej_fields, 148),
	LAYOUT(REP, rep_fields, 196),
	LAYOUT(RTU, id_fields, 224),
	LAYOUT(DREQ, dreq_fields, 220),
	LAYOUT(DREP, id_fields, 224),
	LAYOUT(SIDR_REQ, sidr_req_fields, 216),
	LAYOUT(SIDR_REP, sidr_rep_fields, 136),
};

u32 stp_cm_private_size(enum stp_cm_kind kind)
{
	return layouts[kind - STP_CM_REQ].private_size;
}

/* Each field lies within the eight bytes that start at its own. */
static void put_field(u8 *body, const struct field *field, const struct stp_cm_message *message)
{
	const void *member = (const u8 *)message + field->member;
	u64 value = field->width == 64 ? *(const u64 *)member : *(const u32 *)member;
	u8 *window = body + field->byte;

	stp_put_be(window, 8, stp_get_be(window, 8) | value << (64 - field->width) >> field->bit);
}

static void get_field(const u8 *body, const struct field *field, struct stp_cm_message *message)
{
	u64 value = stp_get_be(body + field->byte, 8) << field->bit >> (64 - field->width);
	void *member = (u8 *)message + field->member;

	if (field->width == 64)
		*(u64 *)member = value;
	else
		*(u32 *)member = value;
}

void stp_cm_build(const struct stp_cm_message *message, u8 mad[STP_MAD_SIZE])
{
	const struct layout *layout = &layouts[message->kind - STP_CM_REQ];

	stp_memset(mad, 0, STP_MAD_SIZE);
	stp_put_be(mad, 4, MAD_IDENTITY);
	stp_put_be(mad + AT_TRANSACTION, 8, message->transaction);
	stp_put_be(mad + AT_ATTRIBUTE, 2, message->kind);
	for (u32 i = 0; i < layout->count; i++)
		put_field(mad + AT_BODY, &layout->fields[i], message);
	stp_memcpy(mad + STP_MAD_SIZE - layout->private_size, message->private_data,
		   layout->private_size);
	if (message->kind != STP_CM_REQ)
		return;
	stp_put_be(mad + AT_REQ_LIDS, 2, PERMISSIVE_LID);
	stp_put_be(mad + AT_REQ_LIDS + 2, 2, PERMISSIVE_LID);
	stp_memcpy(mad + AT_REQ_SENDER_GID, &message->sender_gid, sizeof(struct stp_gid));
	stp_memcpy(mad + AT_REQ_RECEIVER_GID, &message->receiver_gid, sizeof(struct stp_gid));
}

bool stp_cm_parse(struct stp_cm_message *message, const u8 mad[STP_MAD_SIZE])
{
	u32 kind = stp_get_be(mad + AT_ATTRIBUTE, 2);
	const struct layout *layout;

	if (stp_get_be(mad, 4) != MAD_IDENTITY || kind < STP_CM_REQ || kind > STP_CM_SIDR_REP)
		return false;
	layout = &layouts[kind - STP_CM_REQ];
	*message = (struct stp_cm_message){ .kind = kind,
					    .transaction = stp_get_be(mad + AT_TRANSACTION, 8) };
	for (u32 i = 0; i < layout->count; i++)
		get_field(mad + AT_BODY, &layout->fields[i], message);
	stp_memcpy(message->private_data, mad + STP_MAD_SIZE - layout->private_size,
		   layout->private_size);
	if (kind != STP_CM_REQ)
		return message->subject <= STP_CM_ABOUT_OTHER;
	stp_memcpy(&message->sender_gid, mad + AT_REQ_SENDER_GID, sizeof(struct stp_gid));
	stp_memcpy(&message->receiver_gid, mad + AT_REQ_RECEIVER_GID, sizeof(struct stp_gid));
	return message->path.mtu && message->path.mtu <= LARGEST_MTU;
}
