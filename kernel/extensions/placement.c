// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The commands of directed placement. */
#include "direct.h"
#include "libstp/engine/extensions/placement/placement.h"

int stp_kernel_set_placement(const struct stp_direct_call *call,
			     struct stp_direct_set_placement *arguments)
{
	return STP_COMMAND(call->dev, stp_placement_set(call->qp->inner, &arguments->format));
}

int stp_kernel_post_tag(const struct stp_direct_call *call, struct stp_direct_post_tag *arguments)
{
	return STP_COMMAND(call->dev, stp_placement_post_tag(call->qp->inner, arguments));
}

int stp_kernel_withdraw_tag(const struct stp_direct_call *call,
			    struct stp_direct_withdraw_tag *arguments)
{
	return STP_COMMAND(call->dev, stp_placement_withdraw_tag(call->qp->inner, arguments->tag));
}
