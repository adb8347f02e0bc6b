// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "notifications.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libstp/os/clock.h"

/* Enough for every context to attach at once. */
#define CONGESTED_LENGTH STP_MAX_CONTEXTS
#define RETRY_DELAY	 (50 * STP_MSEC)

/*
 * Linux lets a process send no descriptor while its user has more in flight than the process may
 * have open, which is often 1,024. A ring comes with three. Beyond this many unread rings in all,
 * a context gets one at a time.
 */
#define MOST_UNREAD_RINGS 32
#define STOPPED_AFTER	  STP_SEC
/* Backlogs leave so many of stpd's descriptors for requests. */
#define SPARE_FDS 64

struct pending {
	struct stp_list node;
	enum stp_notification_type type;
	u64 peer;
	struct stp_fds fds;
};

static struct stp_list with_unread = { &with_unread, &with_unread };
static u32 all_unread_rings;

static void forget_unread(struct notifications *notifications)
{
	all_unread_rings -= notifications->unread_rings;
	notifications->unread_rings = 0;
	stp_list_remove(&notifications->unread_node);
}

static void note_unread_ring(struct notifications *notifications)
{
	all_unread_rings++;
	if (notifications->unread_rings++)
		return;
	notifications->unread_since = stp_now();
	stp_list_append(&with_unread, &notifications->unread_node);
}

static bool may_send_ring(const struct notifications *notifications)
{
	struct notifications *other, *following;

	if (!notifications->unread_rings || all_unread_rings < MOST_UNREAD_RINGS)
		return true;
	stp_list_for_each_safe(other, following, &with_unread, unread_node) {
		int bytes;

		if (ioctl(other->socket.fd, SIOCOUTQ, &bytes) || !bytes)
			forget_unread(other);
	}
	return !notifications->unread_rings || all_unread_rings < MOST_UNREAD_RINGS;
}

/* A new descriptor always takes the lowest free number. */
static bool has_spare_fds(void)
{
	return fcntl((int)sysconf(_SC_OPEN_MAX) - SPARE_FDS, F_GETFD) < 0;
}

bool notifications_admit_ring(struct notifications *notifications)
{
	return may_send_ring(notifications) ||
	       (stp_now() - notifications->unread_since > STOPPED_AFTER && has_spare_fds());
}

static int send_notification(struct notifications *notifications, enum stp_notification_type type,
			     u64 peer, const struct stp_fds *fds)
{
	bool is_ring = type == STP_NOTIFICATION_RX_RING;
	struct stp_notification notification;
	int error;

	if (is_ring && !may_send_ring(notifications))
		return -ETOOMANYREFS;
	stp_memset(&notification, 0, sizeof(notification));
	notification.type = type;
	notification.peer = peer;
	error = stp_send_with_fds(notifications->socket.fd, &notification, sizeof(notification),
				  fds, MSG_DONTWAIT);
	if (is_ring && !error)
		note_unread_ring(notifications);
	return error;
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
	stp_list_init(&notifications->unread_node);
}

void notifications_destroy(struct notifications *notifications)
{
	struct pending *pending, *following;

	stp_list_for_each_safe(pending, following, &notifications->backlog, node)
		discard(notifications, pending);
	forget_unread(notifications);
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

int notifications_offer(struct notifications *notifications,
			const struct stp_notification *notification)
{
	if (notifications->backlog_length)
		return -EAGAIN;
	return stp_send_with_fds(notifications->socket.fd, notification, sizeof(*notification),
				 NULL, MSG_DONTWAIT);
}
