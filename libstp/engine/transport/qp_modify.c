// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The QP state machine: which attributes each transition needs and takes (IBA 11.2.4.2). */
#include "libstp/engine/verbs/route_mtu.h"
#include "qp_life.h"
#include "requester.h"

enum {
	PORT = STP_ATTR_PKEY_INDEX | STP_ATTR_PORT,
	PEER = STP_ATTR_ADDRESS | STP_ATTR_PATH_MTU | STP_ATTR_DEST_QPN | STP_ATTR_RQ_PSN,
	RETRIES = STP_ATTR_TIMEOUT | STP_ATTR_RETRY_COUNT | STP_ATTR_RNR_RETRY,
	READS = STP_ATTR_MAX_READS | STP_ATTR_MAX_DEST_READS,
	UC_LIVE = STP_ATTR_CUR_STATE | STP_ATTR_ACCESS | STP_ATTR_MIGRATION_STATE,
	RC_LIVE = UC_LIVE | STP_ATTR_MIN_RNR_TIMER,
	UD_LIVE = STP_ATTR_CUR_STATE | STP_ATTR_QKEY,
	UC_DRAINED =
		STP_ATTR_PKEY_INDEX | STP_ATTR_ADDRESS | STP_ATTR_ACCESS | STP_ATTR_MIGRATION_STATE,
	RC_DRAINED = UC_DRAINED | PORT | RETRIES | READS | STP_ATTR_MIN_RNR_TIMER,
};

/* Masks are for RC, UC and UD, in that order. */
struct transition {
	u8 from, to;
	u32 required[3];
	u32 optional[3];
};

static const struct transition transitions[] = {
	{ STP_QP_RESET, STP_QP_INIT,
	  .required = { PORT | STP_ATTR_ACCESS, PORT | STP_ATTR_ACCESS, PORT | STP_ATTR_QKEY } },
	{ STP_QP_INIT, STP_QP_INIT,
	  .optional = { PORT | STP_ATTR_ACCESS, PORT | STP_ATTR_ACCESS, PORT | STP_ATTR_QKEY } },
	{ STP_QP_INIT, STP_QP_RTR,
	  .required = { PEER | STP_ATTR_MAX_DEST_READS | STP_ATTR_MIN_RNR_TIMER, PEER, 0 },
	  .optional = { STP_ATTR_PKEY_INDEX | STP_ATTR_ACCESS,
			STP_ATTR_PKEY_INDEX | STP_ATTR_ACCESS,
			STP_ATTR_PKEY_INDEX | STP_ATTR_QKEY } },
	{ STP_QP_RTR, STP_QP_RTS,
	  .required = { STP_ATTR_SQ_PSN | RETRIES | STP_ATTR_MAX_READS, STP_ATTR_SQ_PSN,
			STP_ATTR_SQ_PSN },
	  .optional = { RC_LIVE, UC_LIVE, UD_LIVE } },
	{ STP_QP_RTS, STP_QP_RTS, .optional = { RC_LIVE, UC_LIVE, UD_LIVE } },
	{ STP_QP_RTS, STP_QP_SQD,
	  .optional = { STP_ATTR_NOTIFY_DRAINED, STP_ATTR_NOTIFY_DRAINED,
			STP_ATTR_NOTIFY_DRAINED } },
	{ STP_QP_SQD, STP_QP_RTS, .optional = { RC_LIVE, UC_LIVE, UD_LIVE } },
	{ STP_QP_SQD, STP_QP_SQD,
	  .optional = { RC_DRAINED, UC_DRAINED, STP_ATTR_PKEY_INDEX | STP_ATTR_QKEY } },
	{ STP_QP_SQE, STP_QP_RTS,
	  .optional = { 0, STP_ATTR_CUR_STATE | STP_ATTR_ACCESS, UD_LIVE } },
};

static const struct transition *find_transition(u32 from, u32 to)
{
	static const struct transition winding_down;

	if (to == STP_QP_RESET || (to == STP_QP_ERR && from != STP_QP_RESET))
		return &winding_down;
	for (size_t i = 0; i < STP_ARRAY_SIZE(transitions); i++)
		if (transitions[i].from == from && transitions[i].to == to)
			return &transitions[i];
	return NULL;
}

static u32 missing(const struct transition *t, enum stp_qp_type type, u32 mask)
{
	return t->required[type - STP_QP_RC] & ~mask;
}

static u32 unwanted(const struct transition *t, enum stp_qp_type type, u32 mask)
{
	u32 column = type - STP_QP_RC;

	return mask & ~(t->required[column] | t->optional[column] | STP_ATTR_STATE);
}

static bool may_move(const struct stp_qp *qp, u32 to, u32 mask)
{
	const struct transition *t = find_transition(qp->attr.state, to);

	return t && !(to == STP_QP_SQD && qp->attr.state == STP_QP_SQD && qp->attr.draining) &&
	       !missing(t, qp->type, mask) && !unwanted(t, qp->type, mask);
}

struct field {
	u32 bit;
	u8 offset, size;
	u32 lowest, highest;
};

#define FIELD(bit, name, lowest, highest)                                           \
	{                                                                           \
		STP_ATTR_##bit, offsetof(struct stp_qp_attr, name),                 \
			sizeof(((struct stp_qp_attr *)NULL)->name), lowest, highest \
	}

static const struct field fields[] = {
	FIELD(ACCESS, access, 0, ~0U),
	FIELD(QKEY, qkey, 0, ~0U),
	FIELD(PATH_MTU, path_mtu, 1, 5),
	FIELD(RQ_PSN, rq_psn, 0, ~0U),
	FIELD(SQ_PSN, sq_psn, 0, ~0U),
	FIELD(DEST_QPN, dest_qpn, 0, STP_24_BITS),
	FIELD(PKEY_INDEX, pkey_index, 0, 0),
	FIELD(PORT, port, 1, 1),
	FIELD(TIMEOUT, timeout, 0, 31),
	FIELD(RETRY_COUNT, retry_count, 0, 7),
	FIELD(RNR_RETRY, rnr_retry, 0, 7),
	FIELD(MIN_RNR_TIMER, min_rnr_timer, 0, 31),
	FIELD(MAX_READS, max_reads, 0, STP_MAX_READS),
	FIELD(MAX_DEST_READS, max_dest_reads, 0, STP_MAX_READS),
	FIELD(MIGRATION_STATE, migration_state, 0, 0),
	FIELD(NOTIFY_DRAINED, notify_drained, 0, 0xff),
};

static u32 field_value(const struct stp_qp_attr *attr, const struct field *field)
{
	const void *value = (const u8 *)attr + field->offset;

	if (field->size == sizeof(u32))
		return *(const u32 *)value;
	return field->size == sizeof(u16) ? *(const u16 *)value : *(const u8 *)value;
}

static const struct field *find_out_of_range(const struct stp_qp_attr *attr, u32 mask)
{
	for (const struct field *field = fields; field < fields + STP_ARRAY_SIZE(fields); field++) {
		u32 value = field_value(attr, field);

		if (mask & field->bit && (value < field->lowest || value > field->highest))
			return field;
	}
	return NULL;
}

static void merge(struct stp_qp_attr *merged, const struct stp_qp_attr *attr, u32 mask)
{
	for (const struct field *field = fields; field < fields + STP_ARRAY_SIZE(fields); field++)
		if (mask & field->bit)
			stp_memcpy((u8 *)merged + field->offset, (const u8 *)attr + field->offset,
				   field->size);
	if (mask & STP_ATTR_ADDRESS)
		merged->address = attr->address;
}

void stp_qp_say_flaw(struct stp_sentence *sentence, enum stp_qp_type type,
		     const struct stp_qp_attr *now, const struct stp_qp_attr *attr, u32 mask)
{
	u32 to = mask & STP_ATTR_STATE ? attr->state : now->state;
	const struct transition *t = find_transition(now->state, to);
	const struct field *field = find_out_of_range(attr, mask);

	if (!t) {
		stp_say(sentence, "there is no such transition");
	} else if (to == STP_QP_SQD && now->state == STP_QP_SQD && now->draining) {
		stp_say(sentence, "its send queue has not drained yet");
	} else if (missing(t, type, mask)) {
		stp_say(sentence, "for %s, attr_mask must also have ", stp_name_of_type(type));
		stp_say_attributes(sentence, missing(t, type, mask));
	} else if (unwanted(t, type, mask)) {
		stp_say(sentence, "for %s, attr_mask must not have ", stp_name_of_type(type));
		stp_say_attributes(sentence, unwanted(t, type, mask));
	} else if (field) {
		stp_say_attributes(sentence, field->bit);
		stp_say(sentence, " is %u, outside %u to %u", field_value(attr, field),
			field->lowest, field->highest);
	} else if (mask & STP_ATTR_CUR_STATE && attr->cur_state != now->state) {
		stp_say(sentence, "cur_qp_state claims %s", stp_name_of_state(attr->cur_state));
	}
}

static u32 mtu_shift(const struct stp_qp_attr *attr)
{
	return 7 + attr->path_mtu;
}

/* A card would have a port for each interface, and the program would have asked for no more. */
static void fit_mtu(struct stp_qp_attr *attr, const struct stp_route *route)
{
	while (1U << mtu_shift(attr) > stp_route_mtu(route))
		attr->path_mtu--;
}

static int connect_peer(struct stp_qp *qp, struct stp_qp_attr *attr)
{
	struct stp_engine *engine = qp->engine;
	struct stp_route route;
	int error = stp_host_get_route(qp, &attr->address, attr->dest_qpn, &route);
	bool local, too_large, changes_kind;

	if (error)
		return error;
	local = stp_link_is_local(route.link);
	too_large = 1U << mtu_shift(attr) > route.port_mtu && (!local || engine->config.strict);
	changes_kind = qp->route.link && local != stp_link_is_local(qp->route.link);
	if (too_large || changes_kind) {
		stp_host_put_route(engine, &route);
		return -EINVAL;
	}
	if (!local && qp->attr.state == STP_QP_INIT)
		fit_mtu(attr, &route);
	route.ends.path_mtu = attr->path_mtu;
	stp_qp_set_route(qp, &route);
	return 0;
}

static void enter(struct stp_qp *qp, u32 from, u32 to)
{
	stp_qp_set_state(qp, to);
	qp->attr.draining = from == STP_QP_RTS && to == STP_QP_SQD;
	if (to == STP_QP_RTR && qp->type != STP_QP_UD) {
		qp->mtu_shift = mtu_shift(&qp->attr);
		qp->responder.expected_psn = qp->attr.rq_psn & STP_24_BITS;
	}
	if (from == STP_QP_RTR)
		stp_requester_skip_to(qp, qp->attr.sq_psn & STP_24_BITS);
	stp_qp_schedule(qp);
}

int stp_qp_modify(struct stp_qp *qp, const struct stp_qp_attr *attr, u32 mask)
{
	struct stp_qp_attr merged = qp->attr;
	u32 from = qp->attr.state;
	u32 to = mask & STP_ATTR_STATE ? attr->state : from;

	merged.notify_drained = false;
	if (!may_move(qp, to, mask) || find_out_of_range(attr, mask) ||
	    (mask & STP_ATTR_CUR_STATE && attr->cur_state != from))
		return -EINVAL;
	merge(&merged, attr, mask);
	if (mask & STP_ATTR_ADDRESS) {
		int error = connect_peer(qp, &merged);

		if (error)
			return error;
	}
	if (merged.access != qp->attr.access || mask & STP_ATTR_ADDRESS)
		stp_host_revoke(qp->engine, qp, 0);
	qp->attr = merged;
	/* The program that asks for a flush needs no reason for it. */
	qp->flush_is_explained |= to == STP_QP_ERR;
	if (to == STP_QP_RESET)
		stp_qp_reset(qp);
	else if (to == STP_QP_ERR)
		stp_qp_fail(qp);
	else
		enter(qp, from, to);
	return 0;
}

void stp_qp_query(const struct stp_qp *qp, struct stp_qp_attr *attr)
{
	*attr = qp->attr;
	attr->cur_state = attr->state;
	if (attr->state >= STP_QP_RTR && qp->type != STP_QP_UD)
		attr->rq_psn = qp->responder.expected_psn & STP_24_BITS;
	if (attr->state >= STP_QP_RTS && attr->state != STP_QP_ERR)
		attr->sq_psn = qp->requester.end_psn & STP_24_BITS;
	if (qp->type == STP_QP_UD) {
		attr->address = (struct stp_address){};
		attr->dest_qpn = 0;
	}
}
