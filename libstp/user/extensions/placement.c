// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The commands of directed placement. */
#include "libstp/engine/extensions/placement/placement.h"

#include "direct.h"

int stp_user_set_placement(struct stp_context *context, struct stp_object *object,
			   struct stp_direct_set_placement *arguments)
{
	STP_RETURN_LOCKED(context, stp_placement_set(object->qp, &arguments->format));
}

int stp_user_post_tag(struct stp_context *context, struct stp_object *object,
		      struct stp_direct_post_tag *arguments)
{
	STP_RETURN_LOCKED(context, stp_placement_post_tag(object->qp, arguments));
}

int stp_user_withdraw_tag(struct stp_context *context, struct stp_object *object,
			  struct stp_direct_withdraw_tag *arguments)
{
	STP_RETURN_LOCKED(context, stp_placement_withdraw_tag(object->qp, arguments->tag));
}
