// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "direct.h"

int stp_user_query(struct stp_context *context, struct stp_object *object,
		   struct stp_direct_query *arguments)
{
	(void)object;
	*arguments = (struct stp_direct_query){ .caps = STP_CAPABILITIES };
	STP_RETURN_LOCKED(context, context->is_dead ? -EIO : 0);
}

int stp_user_explain(struct stp_context *context, struct stp_object *object,
		     struct stp_direct_explain *arguments)
{
	(void)context, (void)object;
	*arguments = (struct stp_direct_explain){};
	return 0;
}

static int set_faults(struct stp_context *context, const struct stp_faults *faults)
{
	context->debug.user.faults = *faults;
	return 0;
}

int stp_user_set_faults(struct stp_context *context, struct stp_object *object,
			struct stp_direct_set_faults *arguments)
{
	(void)object;
	STP_RETURN_LOCKED(context, set_faults(context, &arguments->faults));
}

int stp_user_direct(struct stp_device *device, enum stp_direct_command command, stp_handle object,
		    void *arguments)
{
	struct stp_context *context = stp_context_of(device);
	struct stp_object *target = stp_object_of(object);

	if (!stp_direct_shape(command).size)
		return -EOPNOTSUPP;
#define STP_DIRECT_CALL(name) stp_user_##name(context, target, arguments)
	switch (command) {
		STP_HOST_COMMANDS(STP_DIRECT_CASE)
	default:
		STP_RETURN_LOCKED(context, stp_direct_execute(target->qp, command, arguments));
	}
}
