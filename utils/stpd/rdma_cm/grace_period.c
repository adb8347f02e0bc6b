// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "grace_period.h"

#define GRACE (500 * STP_MSEC)

static struct stp_list grace_periods = { &grace_periods, &grace_periods };

void grace_period_init(struct grace_period *grace_period)
{
	stp_list_init(&grace_period->link);
}

void grace_period_open(struct grace_period *grace_period, u64 service_id)
{
	grace_period_close(grace_period);
	*grace_period = (struct grace_period){ .service_id = service_id };
	stp_list_append(&grace_periods, &grace_period->link);
}

void grace_period_close(struct grace_period *grace_period)
{
	stp_list_remove(&grace_period->link);
}

bool grace_period_defers(u64 service_id, u64 now)
{
	struct grace_period *grace_period, *following;

	stp_list_for_each_safe(grace_period, following, &grace_periods, link) {
		if (grace_period->service_id != service_id)
			continue;
		if (!grace_period->end)
			grace_period->end = now + GRACE;
		if (now < grace_period->end)
			return true;
		grace_period_close(grace_period);
	}
	return false;
}
