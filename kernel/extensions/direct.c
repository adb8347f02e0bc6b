// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The device's own uverbs methods, of which one carries the commands of the direct verbs. */
#include <rdma/uverbs_std_types.h>

#include "direct.h"
#include "watch.h"

#define UVERBS_MODULE_NAME rdma_stp
#include <rdma/uverbs_named_ioctl.h>

#define LEAST_DELAYED SZ_256K
#define MOST_DELAYED  SZ_64M

int stp_kernel_query(const struct stp_direct_call *call, struct stp_direct_query *arguments)
{
	*arguments = (struct stp_direct_query){ .caps = STP_CAPABILITIES, .in_kernel = 1 };
	return 0;
}

/* The engine cannot charge a packet as it holds it, so the room for all is charged beforehand. */
static int reserve_for_delays(struct stp_kcontext *context)
{
	u64 bytes = clamp_t(u64, stp_lockable_bytes() / 4, LEAST_DELAYED, MOST_DELAYED);
	int error = 0;

	mutex_lock(&context->lock);
	if (!context->delayed.pages) {
		stp_charge_end(&context->delayed);
		error = stp_charge_set(&context->delayed, bytes);
	}
	mutex_unlock(&context->lock);
	return error;
}

int stp_kernel_set_faults(const struct stp_direct_call *call,
			  struct stp_direct_set_faults *arguments)
{
	const struct stp_faults *faults = &arguments->faults;
	struct stp_kcontext *context = call->context;

	if (!stp_faults_are_valid(faults))
		return -EINVAL;
	if ((faults->delay || faults->reordering || faults->duplication) &&
	    reserve_for_delays(context))
		return -ENOMEM;
	stp_dev_enter(call->dev);
	context->account.user.faults = *faults;
	context->account.user.most_held = context->delayed.pages << PAGE_SHIFT;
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

static int UVERBS_HANDLER(STP_METHOD_CHECK_WHOLE)(struct uverbs_attr_bundle *attrs)
{
	struct ib_mr *mr = uverbs_attr_get_obj(attrs, STP_WHOLE_ATTR_MR);
	u64 counter;
	int error = uverbs_copy_from(&counter, attrs, STP_WHOLE_ATTR_COUNTER);

	return error ?: stp_watch_check(stp_from_ib(mr, mr), counter);
}

DECLARE_UVERBS_NAMED_METHOD(STP_METHOD_CHECK_WHOLE,
			    UVERBS_ATTR_IDR(STP_WHOLE_ATTR_MR, UVERBS_OBJECT_MR, UVERBS_ACCESS_READ,
					    UA_MANDATORY),
			    UVERBS_ATTR_PTR_IN(STP_WHOLE_ATTR_COUNTER, UVERBS_ATTR_TYPE(u64),
					       UA_MANDATORY));

ADD_UVERBS_METHODS(device_methods, UVERBS_OBJECT_DEVICE, &UVERBS_METHOD(STP_METHOD_DIRECT),
		   &UVERBS_METHOD(STP_METHOD_CHECK_WHOLE));

const struct uapi_definition stp_direct_methods[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DEVICE, &device_methods),
	{},
};
