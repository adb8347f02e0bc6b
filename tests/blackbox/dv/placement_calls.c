// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The arguments and limits of directed placement's calls. */
#include "../verbs/scenario.h"
#include "tests/placement/model.h"

#define check_format(qp, change, error)                                           \
	do {                                                                      \
		struct stpdv_placement_attr attr = iscsi_format;                  \
                                                                                  \
		attr.change;                                                      \
		check_equal(stpdv_set_placement(qp, &attr, sizeof(attr)), error); \
	} while (0)

static void check_formats(struct ibv_qp *qp)
{
	check_format(qp, comp_mask = 1ULL << 63, EOPNOTSUPP);
	check_format(qp, header_length = 0, EINVAL);
	check_format(qp, header_length = 19, EINVAL);
	check_format(qp, header_length = 20, 0);
	check_format(qp, header_length = STPDV_MAX_UNIT_HEADER, 0);
	check_format(qp, header_length = STPDV_MAX_UNIT_HEADER + 1, EINVAL);
	check_format(qp, alignment = 3, EINVAL);
	check_format(qp, alignment = 512, EINVAL);
	check_format(qp, tag.size = 0, EINVAL);
	check_format(qp, tag.size = 9, EINVAL);
	check_format(qp, tag.offset = UINT16_MAX, EINVAL);
	check_format(qp, tag.byte_order = 2, EINVAL);
	check_format(qp, offset.size = 0, EINVAL);
	check_format(qp, length.size = 5, EINVAL);
	check_format(qp, opcode.size = 0, EINVAL);
	check_format(qp, opcode_mask = 0x1ff, EINVAL);
	check_format(qp, opcode_value = 0x40, EINVAL);
}

static void check_sizes(struct ibv_qp *qp)
{
	struct {
		struct stpdv_placement_attr attr;
		uint64_t later_field;
	} newer = { iscsi_format, 1 };

	check_equal(stpdv_set_placement(qp, &newer.attr, sizeof(newer.attr) - 1), EINVAL);
	check_equal(stpdv_set_placement(qp, &newer.attr, sizeof(newer)), EOPNOTSUPP);
	newer.later_field = 0;
	check_ok(stpdv_set_placement(qp, &newer.attr, sizeof(newer)));
}

SCENARIO(device, placement_formats)
{
	const struct connection_options unreliable = { .type = IBV_QPT_UC };
	struct connection *rc = connection_create(self, NULL);
	struct connection *uc = connection_create(self, &unreliable);
	struct stpdv_device_attr device;

	check_ok(stpdv_query_device(self->context, &device, sizeof(device)));
	check(device.caps & STPDV_CAP_DIRECTED_PLACEMENT);
	check_format(uc->qp, comp_mask = 0, EOPNOTSUPP);
	check_formats(rc->qp);
	check_sizes(rc->qp);
	connection_close(rc);
	connection_close(uc);
}

static void check_buffers_are_judged(struct endpoint *self, struct ibv_qp *qp,
				     const struct buffer *buffer)
{
	struct buffer read_only = buffer_create_in(self->pd, 100, 0);
	struct ibv_sge sges[MAX_SGES + 1] = { buffer_sge(buffer, 1, buffer->length) };

	check_equal(stpdv_post_tag(qp, 1, sges, 1), EACCES);
	sges[0] = buffer_sge(&read_only, 0, 100);
	check_equal(stpdv_post_tag(qp, 1, sges, 1), EACCES);
	sges[0].length = sges[1].length = 1U << 31;
	check_equal(stpdv_post_tag(qp, 1, sges, 2), EINVAL);
	check_equal(stpdv_post_tag(qp, 1, sges, MAX_SGES + 1), EINVAL);
	check_equal(stpdv_post_tag(qp, 1, sges, -1), EINVAL);
	check_equal(stpdv_post_tag(qp, 1, NULL, 1), EINVAL);
	check_equal(stpdv_post_tag(qp, 1ULL << 32, NULL, 0), EINVAL);
	check_equal(stpdv_withdraw_tag(qp, 1), ENOENT);
	buffer_destroy(&read_only);
}

SCENARIO(device, placement_tags)
{
	struct connection *connection = connection_create(self, NULL);
	struct buffer buffer = buffer_create(self, 100);
	struct ibv_sge sge = buffer_sge(&buffer, 0, 100);
	struct ibv_qp *qp = connection->qp;

	check_equal(stpdv_post_tag(qp, 0, &sge, 1), EINVAL);
	check_equal(stpdv_withdraw_tag(qp, 0), ENOENT);
	check_format(qp, comp_mask = 0, 0);
	check_buffers_are_judged(self, qp, &buffer);

	for (uint64_t tag = 0; tag < STPDV_MAX_TAGS; tag++)
		check_ok(stpdv_post_tag(qp, tag << 16, &sge, 1));
	check_equal(stpdv_post_tag(qp, 0, &sge, 1), EEXIST);
	check_equal(stpdv_post_tag(qp, 1, &sge, 1), ENOMEM);
	check_ok(stpdv_withdraw_tag(qp, 5 << 16));
	check_equal(stpdv_withdraw_tag(qp, 5 << 16), ENOENT);
	check_ok(stpdv_post_tag(qp, 1, &sge, 1));

	/* A new format keeps the tags, and a reset forgets both. */
	check_format(qp, alignment = 4, 0);
	check_ok(stpdv_withdraw_tag(qp, 1));
	connection_move(connection, IBV_QPS_RESET);
	check_equal(stpdv_withdraw_tag(qp, 0), ENOENT);
	check_equal(stpdv_post_tag(qp, 0, &sge, 1), EINVAL);
	connection_close(connection);
	buffer_destroy(&buffer);
}
