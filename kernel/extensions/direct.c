// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The uverbs method that carries the commands of the direct verbs. */
#include <rdma/uverbs_std_types.h>

#include "direct.h"

#define UVERBS_MODULE_NAME rdma_stp
#include <rdma/uverbs_named_ioctl.h>

int stp_kernel_query(const struct stp_direct_call *call, struct stp_direct_query *arguments)
{
	*arguments = (struct stp_direct_query){ .caps = STP_CAPABILITIES, .in_kernel = 1 };
	return 0;
}

int stp_kernel_set_faults(const struct stp_direct_call *call,
			  struct stp_direct_set_faults *arguments)
{
	if (!stp_faults_are_valid(&arguments->faults))
		return -EINVAL;
	stp_dev_enter(call->dev);
	call->context->account.user.faults = arguments->faults;
	stp_dev_leave(call->dev);
	return 0;
}

static int dispatch(const struct stp_direct_call *call, u32 command, void *arguments, size_t size)
{
	struct stp_direct_shape shape = stp_direct_shape(command);

	if (!shape.size)
		return -EOPNOTSUPP;
	if (size != shape.size || !call->pd == (shape.target == STP_ON_PD) ||
	    !call->qp == (shape.target == STP_ON_QP))
		return -EINVAL;
#define STP_DIRECT_CALL(name) stp_kernel_##name(call, arguments)
	switch (command) {
		STP_HOST_COMMANDS(STP_DIRECT_CASE)
	}
	return STP_COMMAND(call->dev, stp_direct_execute(call->qp->inner, command, arguments));
}

static int UVERBS_HANDLER(STP_METHOD_DIRECT)(struct uverbs_attr_bundle *attrs)
{
	struct ib_ucontext *context = ib_uverbs_get_ucontext(attrs);
	struct ib_pd *pd = uverbs_attr_get_obj(attrs, STP_DIRECT_ATTR_PD);
	struct ib_qp *qp = uverbs_attr_get_obj(attrs, STP_DIRECT_ATTR_QP);
	void *arguments = uverbs_attr_get_alloced_ptr(attrs, STP_DIRECT_ATTR_IN);
	int size = uverbs_attr_get_len(attrs, STP_DIRECT_ATTR_IN);
	struct stp_direct_call call;
	u32 command;
	int error;

	if (IS_ERR(context))
		return PTR_ERR(context);
	call = (struct stp_direct_call){
		.dev = to_stp_dev(context->device),
		.context = container_of(context, struct stp_kcontext, ib),
		.pd = IS_ERR(pd) ? NULL : stp_from_ib(pd, pd),
		.qp = IS_ERR(qp) ? NULL : stp_from_ib(qp, qp),
	};
	error = uverbs_get_const(&command, attrs, STP_DIRECT_ATTR_COMMAND);
	if (!error)
		error = dispatch(&call, command, arguments, size);
	return error ?: uverbs_copy_to(attrs, STP_DIRECT_ATTR_OUT, arguments, size);
}

DECLARE_UVERBS_NAMED_METHOD(
	STP_METHOD_DIRECT,
	UVERBS_ATTR_CONST_IN(STP_DIRECT_ATTR_COMMAND, enum stp_direct_command, UA_MANDATORY),
	UVERBS_ATTR_IDR(STP_DIRECT_ATTR_PD, UVERBS_OBJECT_PD, UVERBS_ACCESS_READ, UA_OPTIONAL),
	UVERBS_ATTR_IDR(STP_DIRECT_ATTR_QP, UVERBS_OBJECT_QP, UVERBS_ACCESS_READ, UA_OPTIONAL),
	UVERBS_ATTR_PTR_IN(STP_DIRECT_ATTR_IN, UVERBS_ATTR_SIZE(1, STP_DIRECT_MAX_SIZE),
			   UA_MANDATORY, UA_ALLOC_AND_COPY),
	UVERBS_ATTR_PTR_OUT(STP_DIRECT_ATTR_OUT, UVERBS_ATTR_SIZE(1, STP_DIRECT_MAX_SIZE),
			    UA_MANDATORY));

ADD_UVERBS_METHODS(device_methods, UVERBS_OBJECT_DEVICE, &UVERBS_METHOD(STP_METHOD_DIRECT));

const struct uapi_definition stp_direct_methods[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DEVICE, &device_methods),
	{},
};
