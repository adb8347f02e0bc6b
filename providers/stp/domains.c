// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Protection, parent and thread domains. */
#include <stdlib.h>

#include "provider.h"

/* Of newer headers. It permits bounce buffers in a confidential guest, and we need none. */
#define ALLOW_CC_UNPROTECTED_ALLOC (1 << 2)

struct ibv_pd *stp_alloc_pd(struct ibv_context *context)
{
	struct stp_verbs_pd *pd = calloc(1, sizeof(*pd));
	struct stp_created created;
	int error = pd ? COMMAND(context, create_pd, &created) : ENOMEM;

	if (error)
		return stp_refuse(pd, stp_explained("ibv_alloc_pd", error));
	pd->handle = created.handle;
	stp_identify(pd, context, stp_new_handle(context));
	stp_hold(&to_stp(context, context)->users);
	return &pd->ibv;
}

/* A program's allocators are welcome but never called: the rings are the device's own. */
struct ibv_pd *stp_alloc_parent_domain(struct ibv_context *context,
				       struct ibv_parent_domain_init_attr *attr)
{
	const char *call = "ibv_alloc_parent_domain";
	const u32 known = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
			  IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT | ALLOW_CC_UNPROTECTED_ALLOC;
	struct stp_verbs_pd *pd;

	if (attr->comp_mask & ~known)
		return stp_refuse(NULL, REFUSAL(EOPNOTSUPP, call,
						"the device lacks bits 0x%x of comp_mask",
						attr->comp_mask & ~known));
	if (!attr->pd || attr->pd->context != context || (attr->td && attr->td->context != context))
		return stp_refuse(
			NULL,
			REFUSAL(EINVAL, call,
				"it needs a PD of this context, and no thread domain of another"));
	if (CHECK_HANDLE(call, pd, attr->pd))
		return NULL;
	pd = calloc(1, sizeof(*pd));
	if (!pd)
		return stp_refuse(NULL, stp_explained(call, ENOMEM));
	pd->ibv.context = context;
	stp_identify(pd, context, attr->pd->handle);
	pd->real = to_stp(pd, attr->pd);
	pd->handle = pd->real->handle;
	pd->td = to_stp(td, attr->td);
	stp_hold(&pd->real->users);
	if (pd->td)
		stp_hold(&pd->td->users);
	return &pd->ibv;
}

int stp_dealloc_pd(struct ibv_pd *ibv)
{
	struct stp_verbs_pd *pd = to_stp(pd, ibv);
	int error = stp_load_acquire(&pd->users) ? EBUSY : 0;

	if (CHECK_HANDLE("ibv_dealloc_pd", pd, ibv))
		return ENOENT;
	if (!error && !pd->real)
		error = COMMAND(ibv->context, destroy, pd->handle, NULL);
	if (error)
		return stp_explained("ibv_dealloc_pd", error);
	stp_release(pd->real ? &pd->real->users : &to_stp(context, ibv->context)->users);
	if (pd->td)
		stp_release(&pd->td->users);
	free(pd);
	return 0;
}

struct ibv_td *stp_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	struct stp_verbs_td *td;

	if (attr->comp_mask)
		return stp_refuse(NULL, REFUSAL(EINVAL, "ibv_alloc_td", "comp_mask is not 0"));
	td = calloc(1, sizeof(*td));
	if (!td)
		return stp_refuse(NULL, stp_explained("ibv_alloc_td", ENOMEM));
	td->ibv.context = context;
	return &td->ibv;
}

int stp_dealloc_td(struct ibv_td *td)
{
	if (stp_load_acquire(&to_stp(td, td)->users))
		return REFUSAL(EBUSY, "ibv_dealloc_td", "a parent domain still uses it");
	free(td);
	return 0;
}
