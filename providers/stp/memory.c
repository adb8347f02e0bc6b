// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Memory regions and windows. */
#include <stdlib.h>

#include "mapped.h"

static void describe(struct stp_region *region, const void *address, size_t length, uint64_t iova)
{
	region->address = (uintptr_t)address;
	region->length = length;
	region->iova = region->access & IBV_ACCESS_ZERO_BASED ? 0 : iova;
}

struct ibv_mr *stp_reg_mr(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
			  int access)
{
	struct stp_verbs_mr *mr;
	u32 key = 0;
	int error;

	if (CHECK_HANDLE("ibv_reg_mr", pd, pd))
		return NULL;
	mr = calloc(1, sizeof(*mr));
	if (!mr)
		return stp_refuse(NULL, stp_explained("ibv_reg_mr", ENOMEM));
	mr->region.access = access & ~IBV_ACCESS_OPTIONAL_RANGE;
	describe(&mr->region, address, length, iova);
	error = COMMAND(pd->context, register_region, to_stp(pd, pd)->handle, &mr->region, &key);
	if (error)
		return stp_refuse(mr, stp_explained_region("ibv_reg_mr", error, &mr->region));
	stp_pd_hold(pd);
	stp_identify(mr, pd->context, key);
	mr->ibv.lkey = key;
	mr->ibv.rkey = key;
	mr->context = to_stp(context, pd->context);
	mr->pd_handle = to_stp(pd, pd)->handle;
	stp_keys_add(mr);
	return &mr->ibv;
}

bool stp_key_is_whole(struct ibv_context *context, u32 key)
{
	return !stp_read_once(&device_of(context)->unmappings) ||
	       !COMMAND(context, check_whole, key);
}

static int reregister(struct ibv_mr *mr, int flags, struct ibv_pd *pd,
		      const struct stp_region *region)
{
	if (CHECK_HANDLE("ibv_rereg_mr", mr, mr) || CHECK_HANDLE("ibv_rereg_mr", pd, pd))
		return ENOENT;
	if (!flags || pd->context != mr->context)
		return REFUSAL(EINVAL, "ibv_rereg_mr",
			       "it needs flags, and a PD of the same context");
	if (!(flags & IBV_REREG_MR_CHANGE_TRANSLATION) &&
	    COMMAND(mr->context, check_whole, mr->handle) == EFAULT)
		return REFUSAL(EFAULT, "ibv_rereg_mr",
			       "part of the region has been unmapped, so it needs a new address");
	return stp_explained_region(
		"ibv_rereg_mr",
		COMMAND(mr->context, register_region, to_stp(pd, pd)->handle, region, &mr->handle),
		region);
}

int stp_rereg_mr(struct ibv_mr *ibv, int flags, struct ibv_pd *pd, void *address, size_t length,
		 int access)
{
	struct stp_verbs_mr *mr = to_stp(mr, ibv);
	struct stp_region region = mr->region;
	int error;

	if (!(flags & IBV_REREG_MR_CHANGE_PD))
		pd = ibv->pd;
	if (flags & IBV_REREG_MR_CHANGE_ACCESS)
		region.access = access & ~IBV_ACCESS_OPTIONAL_RANGE;
	if (flags & IBV_REREG_MR_CHANGE_TRANSLATION)
		describe(&region, address, length, (uintptr_t)address);
	error = reregister(ibv, flags, pd, &region);
	if (error)
		return error;
	stp_pd_hold(pd);
	stp_pd_release(ibv->pd);
	stp_keys_remove(mr);
	mr->region = region;
	mr->pd_handle = to_stp(pd, pd)->handle;
	stp_keys_add(mr);
	return 0;
}

int stp_dereg_mr(struct ibv_mr *mr)
{
	int error;

	if (CHECK_HANDLE("ibv_dereg_mr", mr, mr))
		return ENOENT;
	error = COMMAND(mr->context, deregister_region, mr->handle);
	if (error)
		return stp_explained("ibv_dereg_mr", error);
	stp_keys_remove(to_stp(mr, mr));
	stp_pd_release(mr->pd);
	free(mr);
	return 0;
}

int stp_advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
		  struct ibv_sge *list, uint32_t count)
{
	int error = 0;

	if (CHECK_HANDLE("ibv_advise_mr", pd, pd))
		return ENOENT;
	if (advice > IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
		return REFUSAL(EOPNOTSUPP, "ibv_advise_mr", "advice %d is unknown", advice);
	if (flags & ~IBV_ADVISE_MR_FLAG_FLUSH)
		return REFUSAL(EINVAL, "ibv_advise_mr", "flags 0x%x has unknown bits", flags);
	for (uint32_t i = 0; i < count && !error; i++)
		error = COMMAND(pd->context, prefetch, to_stp(pd, pd)->handle,
				&(struct stp_sge){ list[i].addr, list[i].length, list[i].lkey },
				(enum stp_advice)advice);
	return stp_explained("ibv_advise_mr", error);
}

struct ibv_mw *stp_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct stp_verbs_mw *mw;
	u32 key;
	int error;

	if (CHECK_HANDLE("ibv_alloc_mw", pd, pd))
		return NULL;
	mw = calloc(1, sizeof(*mw));
	error = mw ? COMMAND(pd->context, create_window, to_stp(pd, pd)->handle, type, &key)
		   : ENOMEM;
	if (error)
		return stp_refuse(mw, stp_explained("ibv_alloc_mw", error));
	stp_pd_hold(pd);
	mw->ibv = (struct ibv_mw){ .context = pd->context, .pd = pd, .rkey = key, .type = type };
	stp_identify(mw, pd->context, key);
	return &mw->ibv;
}

int stp_dealloc_mw(struct ibv_mw *mw)
{
	int error;

	if (CHECK_HANDLE("ibv_dealloc_mw", mw, mw))
		return ENOENT;
	error = COMMAND(mw->context, destroy_window, mw->handle);
	if (error)
		return stp_explained("ibv_dealloc_mw", error);
	stp_pd_release(mw->pd);
	free(mw);
	return 0;
}
