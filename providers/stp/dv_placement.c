// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The direct verbs of directed placement. The engine judges the format and the tags. */
#include "dv.h"

#define SAME(name) _Static_assert((int)STP_##name == (int)STPDV_##name, #name " differs")
SAME(UNIT_PLACED);
SAME(UNIT_INLINE);
SAME(UNIT_UNKNOWN_TAG);
SAME(UNIT_OUT_OF_RANGE);
SAME(UNIT_BAD_BUFFER);
SAME(UNIT_WITHDRAWN);
SAME(UNIT_TRUNCATED);
SAME(MAX_UNIT_HEADER);
SAME(MAX_TAGS);
_Static_assert(sizeof(struct stp_unit_report) == sizeof(struct stpdv_unit), "the report differs");

static struct stp_unit_field field_of(struct stpdv_field field)
{
	return (struct stp_unit_field){ field.offset, field.size, field.byte_order };
}

static int import_format(struct stp_unit_format *format, const struct stpdv_placement_attr *theirs,
			 size_t inlen)
{
	struct stpdv_placement_attr attr;
	int error = DV_IMPORT(&attr, theirs, inlen, opcode_value, 0);

	if (error)
		return error;
	*format = (struct stp_unit_format){
		.header_length = attr.header_length,
		.alignment = attr.alignment,
		.tag = field_of(attr.tag),
		.offset = field_of(attr.offset),
		.length = field_of(attr.length),
		.opcode = field_of(attr.opcode),
		.opcode_mask = attr.opcode_mask,
		.opcode_value = attr.opcode_value,
	};
	return attr.header_length ? 0
				  : REFUSAL(EINVAL, "stpdv_set_placement", "header_length is 0");
}

int stpdv_set_placement(struct ibv_qp *qp, const struct stpdv_placement_attr *attr, size_t inlen)
{
	struct stp_direct_set_placement request = {};
	int error;

	if (!stp_is_ours(qp->context))
		return EOPNOTSUPP;
	error = attr ? import_format(&request.format, attr, inlen) : 0;
	return error ? error
		     : stp_explained(__func__, DIRECT_COMMAND(qp->context, set_placement,
							      to_stp(qp, qp)->handle, &request));
}

int stpdv_post_tag(struct ibv_qp *qp, uint64_t tag, const struct ibv_sge *sg_list, int num_sge)
{
	struct stp_direct_post_tag request = { .tag = tag, .count = num_sge };

	if (!stp_is_ours(qp->context))
		return EOPNOTSUPP;
	if (request.count > STP_MAX_SGE || (num_sge && !sg_list))
		return REFUSAL(EINVAL, __func__, "it needs a list of at most %d SGEs", STP_MAX_SGE);
	stp_copy_sges(request.sge, sg_list, request.count);
	return stp_explained(
		__func__, DIRECT_COMMAND(qp->context, post_tag, to_stp(qp, qp)->handle, &request));
}

int stpdv_withdraw_tag(struct ibv_qp *qp, uint64_t tag)
{
	struct stp_direct_withdraw_tag request = { tag };

	if (!stp_is_ours(qp->context))
		return EOPNOTSUPP;
	return stp_explained(__func__, DIRECT_COMMAND(qp->context, withdraw_tag,
						      to_stp(qp, qp)->handle, &request));
}
