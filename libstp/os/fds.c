// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/os/fds.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(STP_MAX_FDS * sizeof(int))];
};

int stp_send_with_fds(int socket, const void *message, size_t size, const struct stp_fds *fds,
		      int flags)
{
	struct iovec iov = { (void *)message, size };
	struct msghdr header = { .msg_iov = &iov, .msg_iovlen = 1 };
	union rights rights = { .space = { 0 } };

	if (fds && fds->count) {
		size_t length = fds->count * sizeof(int);

		if (fds->count > STP_MAX_FDS)
			return -EINVAL;
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		rights.header.cmsg_len = CMSG_LEN(length);
		memcpy(CMSG_DATA(&rights.header), fds->fd, length);
		header.msg_control = &rights;
		header.msg_controllen = CMSG_SPACE(length);
	}
	return TEMP_FAILURE_RETRY(sendmsg(socket, &header, flags | MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

static void take_rights(struct msghdr *header, struct stp_fds *fds)
{
	struct cmsghdr *control = CMSG_FIRSTHDR(header);

	if (!control || control->cmsg_level != SOL_SOCKET || control->cmsg_type != SCM_RIGHTS)
		return;
	fds->count = (control->cmsg_len - CMSG_LEN(0)) / sizeof(int);
	memcpy(fds->fd, CMSG_DATA(control), fds->count * sizeof(int));
}

ssize_t stp_receive_with_fds(int socket, void *message, size_t size, struct stp_fds *fds, int flags)
{
	struct iovec iov = { message, size };
	union rights rights;
	struct msghdr header = {
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = CMSG_LEN(STP_MAX_FDS * sizeof(int)),
	};
	struct stp_fds arrived = { 0 };
	ssize_t length = TEMP_FAILURE_RETRY(recvmsg(socket, &header, flags | MSG_CMSG_CLOEXEC));

	if (fds)
		fds->count = 0;
	if (length < 0)
		return -errno;

	take_rights(&header, &arrived);
	if (header.msg_flags & MSG_TRUNC)
		length = -EMSGSIZE;
	else if (header.msg_flags & MSG_CTRUNC)
		length = -EMFILE;

	if (fds && length > 0)
		*fds = arrived;
	else
		stp_fds_close(&arrived);
	return length;
}

void stp_fds_close(struct stp_fds *fds)
{
	for (unsigned int i = 0; i < fds->count; i++) {
		if (fds->fd[i] >= 0)
			close(fds->fd[i]);
	}
	fds->count = 0;
}

int stp_fds_take(struct stp_fds *fds, unsigned int index)
{
	int fd = fds->fd[index];

	fds->fd[index] = -1;
	return fd;
}

int stp_close_failed(int fd)
{
	int error = errno;

	close(fd);
	return -error;
}
