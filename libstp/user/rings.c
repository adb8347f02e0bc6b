// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "rings.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "libstp/os/cancel.h"
#include "libstp/os/clock.h"
#include "objects.h"

#define SHORTEST_DELAY (250 * STP_USEC)
#define LONGEST_DELAY  (16 * STP_MSEC)
#define TIMEOUT	       (30 * STP_SEC)

struct wanted_ring {
	struct stp_list node;
	u64 owner;
	u64 since;
	int error; /* -EINPROGRESS until it has failed */
};

static void schedule_datagram_qps(struct stp_context *context)
{
	struct stp_object *object;

	stp_list_for_each(object, &context->objects, node) {
		if (object->kind == STP_OBJECT_QP && object->qp->type == STP_QP_UD)
			stp_qp_schedule(object->qp);
	}
}

/* A context that has gone is no failure, since the next look at the port page finds it gone. */
static int make(struct stp_context *context, u64 owner, u64 started)
{
	int error;

	stp_daemon_lock_calls(context);
	error = owner ? stp_shm_peers_attach(&context->shm, owner) : stp_daemon_resume(context);
	pthread_mutex_unlock(&context->daemon.calls);
	schedule_datagram_qps(context);
	if (context->shm.has_unwatched)
		(void)stp_caller_kick(context);
	if (error != -EAGAIN)
		return owner && error != -ENOENT ? error : 0;
	return stp_now() - started < TIMEOUT ? -EAGAIN : -ENOBUFS;
}

static void sleep_unlocked(struct stp_context *context, u64 duration)
{
	stp_progress_leave(context);
	usleep(duration / STP_USEC);
	stp_progress_enter(context);
}

int stp_rings_make_missing(struct stp_context *context, u64 started)
{
	STP_NO_CANCEL;
	u64 owner = context->daemon.missing_ring;
	int error = stp_now() - started < TIMEOUT ? make(context, owner, started) : -ENOBUFS;

	/* No ring may stay early. */
	if (error && error != -EAGAIN && context->engine.early_links)
		(void)stp_rings_want(context, owner);
	if (error != -EAGAIN)
		return error;
	sleep_unlocked(context, stp_min(SHORTEST_DELAY + stp_now() - started, LONGEST_DELAY));
	return 0;
}

void stp_rings_await_early(struct stp_context *context)
{
	STP_NO_CANCEL;
	u64 end = stp_now() + STP_SEC;

	while (context->engine.early_links && stp_now() < end)
		sleep_unlocked(context, SHORTEST_DELAY);
	stp_engine_transmit(&context->engine);
}

static void forget(struct wanted_ring *wanted)
{
	stp_list_remove(&wanted->node);
	free(wanted);
}

int stp_rings_want(struct stp_context *context, u64 owner)
{
	struct stp_list *list = &context->daemon.caller.wanted_rings;
	struct wanted_ring *wanted;
	int error;

	stp_list_for_each(wanted, list, node) {
		if (wanted->owner != owner)
			continue;
		error = wanted->error;
		if (error != -EINPROGRESS)
			forget(wanted);
		return error;
	}
	error = stp_caller_kick(context);
	wanted = error ? NULL : malloc(sizeof(*wanted));
	if (!wanted)
		return error ? error : -ENOMEM;
	*wanted = (struct wanted_ring){ .owner = owner, stp_now(), -EINPROGRESS };
	stp_list_append(list, &wanted->node);
	return -EINPROGRESS;
}

/* Others forget only what has failed, so the one in hand stays in the list. */
bool stp_rings_make_wanted(struct stp_context *context)
{
	struct stp_list *list = &context->daemon.caller.wanted_rings, *node = list->next;
	bool is_done = true;

	while (node != list) {
		struct wanted_ring *wanted = stp_container_of(node, struct wanted_ring, node);
		int error = wanted->error == -EINPROGRESS
				    ? make(context, wanted->owner, wanted->since)
				    : -EALREADY;

		/* Datagrams may lie in the ring already. */
		if (wanted->owner && error && !context->is_dead)
			error = -EAGAIN;
		node = node->next;
		is_done &= error != -EAGAIN;
		if (error == -EAGAIN || error == -EALREADY)
			continue;
		wanted->error = error;
		if (!error)
			forget(wanted);
	}
	return is_done;
}

void stp_rings_forget_wanted(struct stp_context *context)
{
	struct wanted_ring *wanted, *following;

	stp_list_for_each_safe(wanted, following, &context->daemon.caller.wanted_rings, node)
		forget(wanted);
}
