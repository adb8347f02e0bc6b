// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Address handles and multicast groups. */
#include <stdlib.h>
#include <string.h>

#include "provider.h"

/*
 * A card sends to an interface-local group, such as perftest's, but Linux keeps its packets on the
 * host. So such a group stands for the link-local one of the same number.
 */
static struct stp_gid gid_from(const union ibv_gid *gid)
{
	const u8 scope_mask = 0x0f, link_local = 2;
	struct stp_gid ours;

	memcpy(ours.raw, gid->raw, sizeof(ours.raw));
	if (ours.raw[0] == 0xff && (ours.raw[1] & scope_mask) < link_local)
		ours.raw[1] = (ours.raw[1] & ~scope_mask) | link_local;
	return ours;
}

int stp_address_from_attr(const char *call, struct ibv_pd *pd, const struct ibv_ah_attr *attr,
			  struct stp_address *address)
{
	const u8 highest_service_level = 15;

	*address = (struct stp_address){};
	if (attr->is_global)
		*address = (struct stp_address){
			.gid = gid_from(&attr->grh.dgid),
			.source_index = attr->grh.sgid_index,
			.traffic_class = attr->grh.traffic_class,
			.hop_limit = attr->grh.hop_limit,
		};
	if (attr->port_num != STP_PORT)
		return REFUSAL(EINVAL, call, "the address has port_num %u, and the only port is 1",
			       attr->port_num);
	if (attr->sl > highest_service_level)
		return REFUSAL(EINVAL, call, "sl is %u, outside 0 to 15", attr->sl);
	return stp_explained_address(
		call, COMMAND(pd->context, check_address, to_stp(pd, pd)->handle, address),
		pd->context, address);
}

struct ibv_ah *stp_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	u32 *count = &to_stp(context, pd->context)->num_ahs;
	struct stp_verbs_ah *ah;
	int error;

	if (CHECK_HANDLE("ibv_create_ah", pd, pd))
		return NULL;
	ah = calloc(1, sizeof(*ah));
	error = ah ? stp_address_from_attr("ibv_create_ah", pd, attr, &ah->address)
		   : stp_explained("ibv_create_ah", ENOMEM);
	if (error)
		return stp_refuse(ah, error);
	if (__atomic_fetch_add(count, 1, __ATOMIC_RELAXED) >= STP_MAX_AHS) {
		stp_release(count);
		return stp_refuse(
			ah, REFUSAL(ENOMEM, "ibv_create_ah", "the context has max_ah of them"));
	}
	stp_pd_hold(pd);
	stp_identify(ah, pd->context, stp_new_handle(pd->context));
	return &ah->ibv;
}

int stp_destroy_ah(struct ibv_ah *ah)
{
	if (CHECK_HANDLE("ibv_destroy_ah", ah, ah))
		return ENOENT;
	stp_release(&to_stp(context, ah->context)->num_ahs);
	stp_pd_release(ah->pd);
	free(ah);
	return 0;
}

int stp_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	struct stp_gid group = gid_from(gid);

	if (CHECK_HANDLE("ibv_attach_mcast", qp, qp))
		return ENOENT;
	(void)lid;
	return stp_explained("ibv_attach_mcast",
			     COMMAND(qp->context, attach, to_stp(qp, qp)->handle, &group));
}

int stp_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	struct stp_gid group = gid_from(gid);

	if (CHECK_HANDLE("ibv_detach_mcast", qp, qp))
		return ENOENT;
	(void)lid;
	return stp_explained("ibv_detach_mcast",
			     COMMAND(qp->context, detach, to_stp(qp, qp)->handle, &group));
}
