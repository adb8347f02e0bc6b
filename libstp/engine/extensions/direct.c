// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "direct.h"

#include "libstp/engine/extensions/long/long.h"
#include "libstp/engine/extensions/placement/placement.h"
#include "libstp/engine/extensions/regions/opening.h"

#define ARGUMENTS(name) ((struct stp_direct_##name *)arguments)

int stp_direct_execute(struct stp_qp *qp, enum stp_direct_command command, void *arguments)
{
	switch (command) {
	case STP_DIRECT_ID(open_region):
		return stp_opening_poll(qp, ARGUMENTS(open_region));
	case STP_DIRECT_ID(query_long):
		return stp_long_query(qp, ARGUMENTS(query_long));
	case STP_DIRECT_ID(cancel_long):
		return stp_long_cancel(qp, ARGUMENTS(cancel_long)->wr_id);
	case STP_DIRECT_ID(set_placement):
		return stp_placement_set(qp, &ARGUMENTS(set_placement)->format);
	case STP_DIRECT_ID(post_tag):
		return stp_placement_post_tag(qp, ARGUMENTS(post_tag));
	case STP_DIRECT_ID(withdraw_tag):
		return stp_placement_withdraw_tag(qp, ARGUMENTS(withdraw_tag)->tag);
	default:
		return -EOPNOTSUPP;
	}
}
