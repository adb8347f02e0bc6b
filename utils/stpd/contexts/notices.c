// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "notices.h"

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
	enum stp_notice_type type;
	u64 peer;
	struct stp_fds fds;
};

static int send_notice(struct notices *notices, enum stp_notice_type type, u64 peer,
		       const struct stp_fds *fds)
{
	struct stp_notice notice;

	stp_memset(&notice, 0, sizeof(notice));
	notice.type = type;
	notice.peer = peer;
	return stp_send_with_fds(notices->socket.fd, &notice, sizeof(notice), fds, MSG_DONTWAIT);
}

static void discard(struct notices *notices, struct pending *pending)
{
	if (pending->type == STP_NOTICE_PORT)
		notices->port_pending = false;
	notices->backlog_length--;
	stp_list_remove(&pending->node);
	stp_fds_close(&pending->fds);
	free(pending);
}

/* Shortages that the socket's readiness says nothing about. */
static bool is_shortage(int error)
{
	return error == -ETOOMANYREFS || error == -ENOBUFS || error == -ENOMEM;
}

static void flush(struct notices *notices)
{
	struct pending *pending, *following;

	stp_list_for_each_safe(pending, following, &notices->backlog, node) {
		int error = send_notice(notices, pending->type, pending->peer, &pending->fds);

		if (error == -EAGAIN && !watch_start(&notices->socket, EPOLLOUT))
			return;
		if (error == -EAGAIN || is_shortage(error)) {
			timer_start(&notices->retry, RETRY_DELAY);
			return;
		}
		discard(notices, pending);
	}
}

static void socket_ready(struct watch *watch)
{
	watch_stop(watch);
	flush(stp_container_of(watch, struct notices, socket));
}

static void retry_expired(struct timer *timer)
{
	flush(stp_container_of(timer, struct notices, retry));
}

void notices_init(struct notices *notices, int socket)
{
	*notices = (struct notices){ .socket = { socket, socket_ready } };
	timer_init(&notices->retry, retry_expired);
	stp_list_init(&notices->backlog);
}

void notices_destroy(struct notices *notices)
{
	struct pending *pending, *following;

	stp_list_for_each_safe(pending, following, &notices->backlog, node)
		discard(notices, pending);
	timer_stop(&notices->retry);
	watch_stop(&notices->socket);
	close(notices->socket.fd);
}

bool notices_congested(const struct notices *notices)
{
	return notices->backlog_length >= CONGESTED_LENGTH;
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

int notices_post(struct notices *notices, enum stp_notice_type type, u64 peer,
		 const struct stp_fds *fds)
{
	struct pending *pending;
	int error;

	if (type == STP_NOTICE_PORT && notices->port_pending)
		return 0;
	pending = calloc(1, sizeof(*pending));
	error = pending ? duplicate(fds, &pending->fds) : -ENOMEM;
	if (error) {
		free(pending);
		return error;
	}
	pending->type = type;
	pending->peer = peer;
	notices->port_pending |= type == STP_NOTICE_PORT;
	stp_list_append(&notices->backlog, &pending->node);
	if (++notices->backlog_length == 1)
		flush(notices);
	return 0;
}

bool notices_offer(struct notices *notices, const struct stp_notice *notice)
{
	return !notices->backlog_length &&
	       !stp_send_with_fds(notices->socket.fd, notice, sizeof(*notice), NULL, MSG_DONTWAIT);
}
