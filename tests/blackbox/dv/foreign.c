// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Every direct verb refuses the objects of another provider, and reads nothing private of them. */
#include <infiniband/stpdv.h>

#include "../verbs/scenario.h"

/* libibverbs keeps a pointer to the provider's table behind each device. */
static struct {
	struct ibv_device device;
	const void *provider;
} other = { .device.name = "stp0", .provider = &other };

static struct ibv_context context = { .device = &other.device };
static struct ibv_qp qp = { .context = &context };

SCENARIO(device, regions_refuse_other_devices)
{
	struct ibv_pd pd = { .context = &context };
	struct stpdv_region_init_attr attr = { .name = "r", .length = 1 };
	struct stpdv_remote_region remote;
	struct stpdv_flush_wr flush = {};

	(void)self;
	check_refused(stpdv_create_region(&pd, &attr, sizeof(attr)), EOPNOTSUPP);
	check_equal(stpdv_open_region(&qp, "r", 0, &remote, sizeof(remote)), EOPNOTSUPP);
	check_equal(stpdv_post_flush(&qp, &flush, sizeof(flush)), EOPNOTSUPP);
}

SCENARIO(device, other_devices_take_no_long_transfer)
{
	struct stpdv_long_progress progress;
	struct stpdv_long_wr wr = {};

	(void)self;
	check_equal(stpdv_post_long_send(&qp, &wr, sizeof(wr)), EOPNOTSUPP);
	check_equal(stpdv_post_long_recv(&qp, &wr, sizeof(wr)), EOPNOTSUPP);
	check_equal(stpdv_query_long(&qp, 0, &progress, sizeof(progress)), EOPNOTSUPP);
	check_equal(stpdv_cancel_long(&qp, 0), EOPNOTSUPP);
}

SCENARIO(device, other_devices_are_refused)
{
	struct stpdv_device_attr attr;

	(void)self;
	check(!stpdv_is_supported(&other.device));
	check_equal(stpdv_query_device(&context, &attr, sizeof(attr)), EOPNOTSUPP);
	check_equal(stpdv_set_placement(&qp, NULL, 0), EOPNOTSUPP);
	check_equal(stpdv_post_tag(&qp, 0, NULL, 0), EOPNOTSUPP);
	check_equal(stpdv_withdraw_tag(&qp, 0), EOPNOTSUPP);
}
