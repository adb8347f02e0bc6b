// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "last_acks.h"

#include <linux/futex.h>

#include "utils/stpd/net/qp1_sender.h"

void last_acks_send(struct context *context)
{
	const struct stp_context_page *page = context->page;
	u32 count = stp_min(stp_read_once(&page->num_qp_entries), context->max_qp_entries), psn,
	    msn;

	if (context->has_sent_last_acks)
		return;
	context->has_sent_last_acks = true;
	for (const struct stp_qp_entry *entry = page->qp_entries; count--; entry++) {
		struct stp_qp_summary qp;

		if (!stp_ack_record_read(&entry->ack, &psn, &msn))
			continue;
		qp = entry->summary;
		if (qp.path == STP_PATH_UDP)
			qp1_send_ack(&qp, psn, msn);
	}
}

/* The kernel marks a robust mutex, which begins with its futex, before it closes any file. */
static bool has_died(const struct context *context)
{
	return stp_load_acquire((const u32 *)&context->page->alive) & FUTEX_OWNER_DIED;
}

void last_acks_send_for_dead(void)
{
	for (u32 slot = 1; slot <= STP_MAX_CONTEXTS; slot++) {
		struct context *context = context_in_slot(slot);

		if (context && has_died(context))
			last_acks_send(context);
	}
}
