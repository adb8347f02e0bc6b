// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "device.h"
#include "listeners.h"

struct draft {
	struct stp_report *report;
	u32 context_ids[STP_MAX_CONTEXTS];
};

static void add_context(struct attributes message, void *argument)
{
	struct draft *draft = argument;
	struct stp_report *report = draft->report;
	struct stp_context_report *context;

	if (report->num_contexts == STP_MAX_CONTEXTS)
		return;
	draft->context_ids[report->num_contexts] = attribute_u32(message, STP_NL_A_CONTEXT);
	context = &report->contexts[report->num_contexts++];
	context->pid = (s32)attribute_u32(message, STP_NL_A_PID);
	attribute_text(message, STP_NL_A_COMMAND, context->command, sizeof(context->command));
	context->num_qps = attribute_u32(message, STP_NL_A_NUM_QPS);
	context->num_cqs = attribute_u32(message, STP_NL_A_NUM_CQS);
	context->num_mrs = attribute_u32(message, STP_NL_A_NUM_MRS);
	attribute_bytes(message, STP_NL_A_COUNTERS, &context->counters, sizeof(context->counters));
}

/* A QP whose context was opened after the contexts were listed is left out. */
static void add_qp(struct attributes message, void *argument)
{
	struct draft *draft = argument;
	struct stp_report *report = draft->report;
	u32 id = attribute_u32(message, STP_NL_A_CONTEXT), owner = 0;
	struct stp_qp_report *qp;

	while (owner < report->num_contexts && draft->context_ids[owner] != id)
		owner++;
	if (owner == report->num_contexts || report->num_qps == STP_MAX_REPORTED_QPS)
		return;
	qp = &report->qps[report->num_qps++];
	qp->context = owner;
	qp->entry.qpn = attribute_u32(message, STP_NL_A_QPN);
	qp->entry.type = attribute_u32(message, STP_NL_A_QP_TYPE);
	attribute_bytes(message, STP_NL_A_QP_COUNTERS, &qp->entry.counters,
			sizeof(qp->entry.counters));
	attribute_bytes(message, STP_NL_A_QP_SUMMARY, &qp->entry.summary,
			sizeof(qp->entry.summary));
}

static void add_peer(struct attributes message, void *argument)
{
	struct stp_report *report = ((struct draft *)argument)->report;
	struct stp_peer_report *peer;

	if (report->num_peers == STP_MAX_REPORTED_PEERS)
		return;
	peer = &report->peers[report->num_peers++];
	peer->context = STP_NO_CONTEXT;
	attribute_bytes(message, STP_NL_A_PEER_SUMMARY, &peer->summary, sizeof(peer->summary));
}

static int dump(const struct kernel_device *device, enum stp_nl_command command,
		message_handler handler, struct draft *draft)
{
	return family_call(&device->family, kernel_device_request(device, command, NLM_F_DUMP),
			   handler, draft);
}

int kernel_device_report(const struct kernel_device *device, const struct stp_report **report)
{
	struct draft draft = { .report = mmap(NULL, sizeof(**report), PROT_READ | PROT_WRITE,
					      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) };
	int error;

	if (draft.report == MAP_FAILED)
		return -errno;
	memcpy(draft.report->kernel_device, device->name, sizeof(device->name));
	draft.report->udp_port = STP_ROCE_PORT;
	draft.report->port = device->port;
	draft.report->totals = device->totals;
	error = dump(device, STP_NL_CMD_GET_CONTEXTS, add_context, &draft);
	if (!error)
		error = dump(device, STP_NL_CMD_GET_QPS, add_qp, &draft);
	if (!error)
		error = dump(device, STP_NL_CMD_GET_PEERS, add_peer, &draft);
	if (!error)
		error = kernel_listeners_report(device->index, draft.report);
	if (error)
		stp_report_free(draft.report);
	else
		*report = draft.report;
	return error;
}
