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
