// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Protection domains and address handles. */
#include "verbs.h"

static int alloc_pd(struct ib_pd *ib, struct ib_udata *udata)
{
	struct stp_dev *dev = to_stp_dev(ib->device);

	stp_from_ib(pd, ib)->account = stp_account_of(dev, udata);
	return STP_COMMAND(dev, stp_pd_create(dev->engine, &stp_from_ib(pd, ib)->inner));
}

static int dealloc_pd(struct ib_pd *ib, struct ib_udata *udata)
{
	return STP_COMMAND(to_stp_dev(ib->device), stp_pd_destroy(stp_from_ib(pd, ib)->inner));
}

struct stp_address stp_address_from(const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);

	return (struct stp_address){ stp_gid_from(&grh->dgid), grh->sgid_index, grh->traffic_class,
				     grh->hop_limit };
}

void stp_address_describe(const struct stp_address *address, struct rdma_ah_attr *attr)
{
	*attr = (struct rdma_ah_attr){ .type = RDMA_AH_ATTR_TYPE_ROCE, .port_num = STP_PORT };
	rdma_ah_set_grh(attr, NULL, 0, address->source_index, address->hop_limit,
			address->traffic_class);
	rdma_ah_set_dgid_raw(attr, (void *)address->gid.raw);
}

static int create_ah(struct ib_ah *ib, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	struct stp_kah *ah = stp_from_ib(ah, ib);

	ah->account = stp_account_of(to_stp_dev(ib->device), udata);
	if (!atomic_add_unless(&ah->account->num_ahs, 1, udata ? STP_MAX_KERNEL_AHS : INT_MAX))
		return -ENOMEM;
	ah->address = stp_address_from(init->ah_attr);
	return 0;
}

static int query_ah(struct ib_ah *ib, struct rdma_ah_attr *attr)
{
	stp_address_describe(&stp_from_ib(ah, ib)->address, attr);
	return 0;
}

/* Requests carry a copy of the address. */
static int destroy_ah(struct ib_ah *ib, u32 flags)
{
	atomic_dec(&stp_from_ib(ah, ib)->account->num_ahs);
	return 0;
}

const struct ib_device_ops stp_domain_ops = {
	.alloc_pd = alloc_pd,
	.dealloc_pd = dealloc_pd,
	.create_ah = create_ah,
	.create_user_ah = create_ah,
	.query_ah = query_ah,
	.destroy_ah = destroy_ah,
	INIT_RDMA_OBJ_SIZE(ib_pd, stp_kpd, ib),
	INIT_RDMA_OBJ_SIZE(ib_ah, stp_kah, ib),
};
