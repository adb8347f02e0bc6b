// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fake_context.h"

#include <sys/eventfd.h>
#include <sys/mman.h>

#include "libstp/os/shm.h"

int make_open_fds(struct stp_fds *fds)
{
	int events[2];

	assert_return_code(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, events), errno);
	*fds = (struct stp_fds){ 3,
				 { stp_shm_create("page", sizeof(struct stp_context_page)),
				   eventfd(0, EFD_CLOEXEC), events[1] } };
	return events[0];
}

static void adopt(struct fake_context *context, const struct stp_reply *reply, int page_fd,
		  struct stp_fds *received)
{
	assert_int_equal(received->count, STP_OPENED_SOCKET + !reply->port_error);
	context->id = reply->context;
	context->qpn = reply->block << STP_QPN_BLOCK_SHIFT;
	context->port_error = reply->port_error;
	context->udp = reply->port_error ? -1 : stp_fds_take(received, STP_OPENED_SOCKET);
	context->page = stp_shm_map(page_fd, sizeof(*context->page), PROT_READ | PROT_WRITE);
	context->port =
		stp_shm_map(received->fd[STP_OPENED_PORT_PAGE], sizeof(*context->port), PROT_READ);
	context->counters = mmap(NULL, sizeof(*context->counters), PROT_READ | PROT_WRITE,
				 MAP_SHARED, received->fd[STP_OPENED_COUNTERS], reply->tally);
	assert_ptr_not_equal(context->counters, MAP_FAILED);
	assert_non_null(context->page);
	assert_non_null(context->port);
}

int fake_try_open(struct fake_context *context, const struct stp_request *request)
{
	struct stp_request open = request ? *request : (struct stp_request){ 0 };
	struct stp_fds sent, received;
	struct stp_reply reply;
	int error;

	*context = (struct fake_context){ .socket = stp_control_start(&defaults), .udp = -1 };
	if (context->socket < 0)
		return context->socket;
	context->events = make_open_fds(&sent);
	open.type = STP_REQUEST_OPEN;
	error = stp_control_call(context->socket, &open, &sent, &reply, &received);
	if (error) {
		close(context->socket);
		close(context->events);
	} else {
		adopt(context, &reply, sent.fd[0], &received);
	}
	stp_fds_close(&sent);
	stp_fds_close(&received);
	return error;
}

struct fake_context fake_open(const struct stp_request *request)
{
	struct fake_context context;

	assert_int_equal(fake_try_open(&context, request), 0);
	return context;
}

void fake_close(struct fake_context *context)
{
	close(context->udp);
	close(context->events);
	munmap(context->counters, sizeof(*context->counters));
	munmap(context->page, sizeof(*context->page));
	munmap((void *)context->port, sizeof(*context->port));
	hang_up(context->socket);
}

struct stp_notification fake_expect(const struct fake_context *context,
				    enum stp_notification_type type, struct stp_fds *fds)
{
	struct stp_notification notification;

	assert_true(is_readable(context->events, TIMEOUT_MS));
	assert_int_equal(
		stp_receive_with_fds(context->events, &notification, sizeof(notification), fds, 0),
		sizeof(notification));
	assert_int_equal(notification.type, type);
	return notification;
}
