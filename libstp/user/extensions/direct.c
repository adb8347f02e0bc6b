// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "direct.h"

static const u64 capabilities =
	STP_CAP_PERSISTENT_REGIONS | STP_CAP_LONG_TRANSFERS | STP_CAP_DIRECTED_PLACEMENT;

int stp_user_query(struct stp_context *context, struct stp_object *object,
		   struct stp_direct_query *arguments)
{
	(void)object;
	*arguments = (struct stp_direct_query){ .caps = capabilities };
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
	switch (command) {
#define STP_DIRECT_CALL(name) \
	stp_user_##name(stp_context_of(device), stp_object_of(object), arguments)
		STP_DIRECT_COMMANDS(STP_DIRECT_CASE)
	default:
		return -EOPNOTSUPP;
	}
}
