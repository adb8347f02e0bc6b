// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "debug.h"

#include <string.h>

#include "libstp/control/taps.h"
#include "libstp/os/log.h"

static void close_tap(struct stp_context *context, u32 index)
{
	struct stp_tap **tap = &context->engine.inspection.taps[index];

	if (*tap)
		stp_tap_ring_close(&(*tap)->ring, context->debug.slot);
	*tap = NULL;
}

static void open_tap(struct stp_context *context, u32 index, const struct stp_posted_tap *posted)
{
	struct stp_request request = { .type = STP_REQUEST_TAP_MEMORY, .tap_id = posted->id };
	struct stp_tap *tap = &context->debug.taps[index];
	struct stp_fds received = {};
	struct stp_reply reply;
	int error = stp_context_call(context, &request, NULL, &reply, &received);

	/* A new stpd may have come meanwhile, whose taps are others. */
	if (!error && context->debug.tap_ids[index] != posted->id)
		error = -ENOENT;
	if (!error)
		error = stp_tap_ring_open(&tap->ring, received.fd[0], context->debug.slot);
	stp_fds_close(&received);
	if (!error) {
		tap->spec = posted->spec;
		context->engine.inspection.taps[index] = tap;
		stp_shm_peers_revoke_write_grants(&context->shm);
	} else if (error != -ENOENT) {
		stp_complain("this process cannot be traced or captured: %s", strerror(-error));
	}
}

static bool taps_differ(const struct stp_context *context)
{
	for (u32 i = 0; i < STP_MAX_TAPS; i++) {
		if (context->port.shared_debug.taps[i].id != context->debug.tap_ids[i])
			return true;
	}
	return false;
}

void stp_debug_open_taps(struct stp_context *context)
{
	struct stp_applied_debug *own = &context->debug;

	stp_daemon_lock_calls(context);
	own->is_opening_taps = true;
	for (u32 i = 0; i < STP_MAX_TAPS; i++) {
		const struct stp_posted_tap posted = context->port.shared_debug.taps[i];
		u32 process = posted.spec.selector.process;

		if (posted.id == own->tap_ids[i])
			continue;
		close_tap(context, i);
		(void)stp_inspection_apply(&context->engine);
		own->tap_ids[i] = posted.id;
		if (posted.id && (!process || process == own->user.process))
			open_tap(context, i, &posted);
	}
	own->is_opening_taps = false;
	pthread_mutex_unlock(&context->daemon.calls);
	stp_debug_follow(context);
}

void stp_debug_follow(struct stp_context *context)
{
	const struct stp_shared_debug *shared_debug = &context->port.shared_debug;
	int error;

	if (shared_debug->number == context->page->debug_acknowledged)
		return;
	if (context->debug.is_opening_taps || (taps_differ(context) && !stp_caller_kick(context)))
		return;
	context->engine.inspection.config = shared_debug->config;
	if (stp_inspection_apply(&context->engine))
		stp_complain("there is no memory to give every QP its faults");
	error = stp_pipeline_bind(&context->sender.pipeline,
				  (int)shared_debug->config.emit_cpu - 1);
	if (error)
		stp_complain("cannot bind the emit stage: %s", strerror(-error));
	if (shared_debug->qp_errors != context->debug.qp_errors)
		stp_inspection_fail_qps(&context->engine, &shared_debug->failed);
	context->debug.qp_errors = shared_debug->qp_errors;
	stp_store_release(&context->page->debug_acknowledged, shared_debug->number);
}

void stp_debug_renew(struct stp_context *context)
{
	stp_debug_free(context);
	(void)stp_inspection_apply(&context->engine);
	memset(context->debug.tap_ids, 0, sizeof(context->debug.tap_ids));
	context->debug.slot = context->daemon.slot;
	stp_write_once(&context->page->debug_acknowledged, context->port.shared_debug.number - 1);
	stp_debug_follow(context);
}

void stp_debug_free(struct stp_context *context)
{
	for (u32 i = 0; i < STP_MAX_TAPS; i++)
		close_tap(context, i);
}
