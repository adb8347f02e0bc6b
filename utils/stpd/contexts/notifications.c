// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "notifications.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* Enough for every context to attach at once. */
#define CONGESTED_LENGTH STP_MAX_CONTEXTS
#define RETRY_DELAY	 (50 * STP_MSEC)

struct pending {
	struct stp_list node;
	enum stp_notification_type type;
	u64 peer;
	struct stp_fds fds;
};

static int send_notification(struct notifications *notifications, enum stp_notification_type type,
			     u64 peer, const struct stp_fds *fds)
{
	struct stp_notification notification;

	stp_memset(&notification, 0, sizeof(notification));
	notification.type = type;
	notification.peer = peer;
	return stp_send_with_fds(notifications->socket.fd, &notification, sizeof(notification), fds,
				 MSG_DONTWAIT);
}

static void discard(struct notifications *notifications, struct pending *pending)
{
	if (pending->type == STP_NOTIFICATION_PORT)
		notifications->port_pending = false;
	notifications->backlog_length--;
	stp_list_remove(&pending->node);
	stp_fds_close(&pending->fds);
	free(pending);
}

/* Shortages that the socket's readiness says nothing about. */
static bool is_shortage(int error)
{
	return error == -ETOOMANYREFS || error == -ENOBUFS || error == -ENOMEM;
}

static void flush(struct notifications *notifications)
{
	struct pending *pending, *following;

	stp_list_for_each_safe(pending, following, &notifications->backlog, node) {
		int error = send_notification(notifications, pending->type, pending->peer,
					      &pending->fds);

		if (error == -EAGAIN && !watch_start(&notifications->socket, EPOLLOUT))
			return;
		if (error == -EAGAIN || is_shortage(error)) {
			timer_start(&notifications->retry, RETRY_DELAY);
			return;
		}
		discard(notifications, pending);
	}
}

static void socket_ready(struct watch *watch)
{
	watch_stop(watch);
	flush(stp_container_of(watch, struct notifications, socket));
}

static void retry_expired(struct timer *timer)
{
	flush(stp_container_of(timer, struct notifications, retry));
}

void notifications_init(struct notifications *notifications, int socket)
{
	*notifications = (struct notifications){ .socket = { socket, socket_ready } };
	timer_init(&notifications->retry, retry_expired);
	stp_list_init(&notifications->backlog);
}

void notifications_destroy(struct notifications *notifications)
{
	struct pending *pending, *following;

	stp_list_for_each_safe(pending, following, &notifications->backlog, node)
		discard(notifications, pending);
	timer_stop(&notifications->retry);
	watch_stop(&notifications->socket);
	close(notifications->socket.fd);
}

bool notifications_congested(const struct notifications *notifications)
{
	return notifications->backlog_length >= CONGESTED_LENGTH;
}

static int duplicate(const struct stp_fds *fds, struct stp_fds *copy)
{
	for (; fds && copy->count < fds->count; copy->count++) {
		int fd = fcntl(fds->fd[copy->count], F_DUPFD_CLOEXEC, 0);

		if (fd < 0) {
			stp_fds_close(copy);
			return -EMFILE;
		}
		copy->fd[copy->count] = fd;
	}
	return 0;
}

int notifications_post(struct notifications *notifications, enum stp_notification_type type,
		       u64 peer, const struct stp_fds *fds)
{
	struct pending *pending;
	int error;

	if (type == STP_NOTIFICATION_PORT && notifications->port_pending)
		return 0;
	pending = calloc(1, sizeof(*pending));
	error = pending ? duplicate(fds, &pending->fds) : -ENOMEM;
	if (error) {
		free(pending);
		return error;
	}
	pending->type = type;
	pending->peer = peer;
	notifications->port_pending |= type == STP_NOTIFICATION_PORT;
	stp_list_append(&notifications->backlog, &pending->node);
	if (++notifications->backlog_length == 1)
		flush(notifications);
	return 0;
}

bool notifications_offer(struct notifications *notifications,
			 const struct stp_notification *notification)
{
	return !notifications->backlog_length &&
	       !stp_send_with_fds(notifications->socket.fd, notification, sizeof(*notification),
				  NULL, MSG_DONTWAIT);
}
