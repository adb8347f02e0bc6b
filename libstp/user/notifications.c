// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What stpd tells a context. */
#include <errno.h>
#include <sys/socket.h>

#include "libstp/user/base/context.h"
#include "libstp/os/log.h"
#include "libstp/os/private_fds.h"
#include "libstp/user/extensions/debug.h"

static void raise_event(struct stp_context *context, enum stp_event event)
{
	stp_host_async_event(&context->engine, event, (uintptr_t)&context->root);
}

static bool same_gids(const struct stp_port_state *a, const struct stp_port_state *b)
{
	for (size_t i = 0; i < STP_GID_TABLE_SIZE; i++)
		if (!stp_gid_equal(&a->gids[i].gid, &b->gids[i].gid))
			return false;
	return true;
}

void stp_context_follow_port(struct stp_context *context)
{
	u32 sequence = stp_load_acquire(&context->port_page->sequence);
	struct stp_port_state before;

	if (sequence == context->port_sequence)
		return;
	context->port_sequence = sequence;
	before = context->port;
	stp_port_page_read(context->port_page, &context->port);
	if (before.active != context->port.active)
		raise_event(context, before.active ? STP_EVENT_PORT_ERR : STP_EVENT_PORT_ACTIVE);
	if (!same_gids(&before, &context->port))
		raise_event(context, STP_EVENT_GID_CHANGE);
	stp_debug_follow(context);
}

static void take_hello(struct stp_context *context, const struct stp_notification *notification)
{
	struct stp_origin origin = { .source = notification->source,
				     .destination = notification->destination };
	struct stp_hello hello;

	if (stp_hello_parse(&hello, notification->mad))
		stp_peers_receive_hello(&context->peers, &origin, &hello);
}

/* Returns false if it should be tried again later. */
static bool take(struct stp_context *context, const struct stp_notification *notification,
		 const struct stp_fds *fds)
{
	if (notification->type == STP_NOTIFICATION_MAD) {
		take_hello(context, notification);
		return true;
	}
	if (notification->type == STP_NOTIFICATION_RX_RING)
		return stp_shm_peers_add_rx_ring(&context->shm, notification->peer, fds);
	if (notification->type == STP_NOTIFICATION_PEER_GONE)
		stp_shm_peers_remove(&context->shm, notification->peer);
	else if (notification->type == STP_NOTIFICATION_PORT)
		stp_context_follow_port(context);
	return true;
}

static void lose_daemon(struct stp_context *context)
{
	stp_private_fd_close(&context->notifications);
	if (context->receiver.is_relayed && stp_list_empty(&context->daemon.event_sockets)) {
		stp_receiver_drain(&context->receiver);
		stp_private_fd_close(&context->receiver.fd);
	}
}

static bool regain_daemon(struct stp_context *context)
{
	if (!stp_daemon_regain(context))
		return false;
	stp_context_follow_port(context);
	stp_debug_renew(context);
	stp_shm_peers_mark_unwatched(&context->shm);
	return true;
}

static void lose_descriptors(struct stp_context *context)
{
	stp_warn("the program has closed the device's own descriptors, so it fails with "
		 "IBV_EVENT_DEVICE_FATAL");
	context->is_dead = true;
	stp_engine_fail(&context->engine);
	stp_context_disconnect(context);
	raise_event(context, STP_EVENT_DEVICE_FATAL);
}

/* The program knows nothing of this thread, and may be closing descriptors at this moment. */
static ssize_t peek(struct stp_context *context, struct stp_notification *notification,
		    struct stp_fds *fds)
{
	bool locked = stp_private_fds_lock();
	ssize_t size = stp_receive_with_fds(context->notifications, notification,
					    sizeof(*notification), fds, MSG_DONTWAIT | MSG_PEEK);

	for (unsigned int i = 0; i < fds->count; i++)
		if (stp_private_fd(&fds->fd[i], fds->fd[i]))
			size = -ENOMEM;
	stp_private_fds_unlock(locked);
	return size;
}

/* A channel is offered only once, so its notice stays queued until we have the means to take it. */
static bool take_queued(struct stp_context *context)
{
	while (context->notifications >= 0) {
		struct stp_notification notification;
		struct stp_fds fds;
		ssize_t size = peek(context, &notification, &fds);
		bool postponed =
			size == -EMFILE || size == -ENOMEM ||
			(size == sizeof(notification) && !take(context, &notification, &fds));

		for (unsigned int i = 0; i < fds.count; i++)
			stp_private_fd_close(&fds.fd[i]);
		if (size == -EAGAIN || postponed)
			return size == -EAGAIN;
		if (size > 0 || size == -EMSGSIZE)
			stp_discard_message(context->notifications);
		else if (!size || size == -ECONNRESET)
			lose_daemon(context);
		else
			lose_descriptors(context);
	}
	return true;
}

bool stp_context_take_notifications(struct stp_context *context)
{
	do {
		if (!take_queued(context))
			return false;
	} while (context->notifications < 0 && !context->is_dead && regain_daemon(context));
	return context->is_dead || (context->notifications >= 0 &&
				    (!context->shm.has_unwatched || !stp_caller_kick(context)));
}
