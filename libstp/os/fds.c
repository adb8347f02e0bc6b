// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/os/fds.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "libstp/os/cancel.h"

#define FIRST_HIGH_FD 512

union rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(STP_MAX_FDS * sizeof(int))];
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

/* Returns whether all could be kept. */
static bool take_rights(struct cmsghdr *item, struct stp_fds *fds)
{
	const int *arrived = (const int *)CMSG_DATA(item);
	size_t count = (item->cmsg_len - CMSG_LEN(0)) / sizeof(int);

	for (size_t i = 0; i < count; i++) {
		if (fds->count < STP_MAX_FDS)
			fds->fd[fds->count++] = arrived[i];
		else
			close(arrived[i]);
	}
	return count <= STP_MAX_FDS;
}

static void take_ancillary(struct msghdr *header, struct stp_fds *fds, uid_t *sender)
{
	for (struct cmsghdr *item = CMSG_FIRSTHDR(header); item; item = CMSG_NXTHDR(header, item)) {
		if (item->cmsg_level != SOL_SOCKET)
			continue;
		if (item->cmsg_type == SCM_CREDENTIALS)
			*sender = ((const struct ucred *)CMSG_DATA(item))->uid;
		else if (item->cmsg_type == SCM_RIGHTS && !take_rights(item, fds))
			header->msg_flags |= MSG_CTRUNC;
	}
}

ssize_t stp_receive_with_fds(int socket, void *message, size_t size, struct stp_fds *fds, int flags)
{
	uid_t sender;

	return stp_receive_with_sender(socket, message, size, fds, flags, &sender);
}

ssize_t stp_receive_with_sender(int socket, void *message, size_t size, struct stp_fds *fds,
				int flags, uid_t *sender)
{
	struct iovec iov = { message, size };
	union rights rights;
	struct msghdr header = {
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = sizeof(rights),
	};
	struct stp_fds arrived = { 0 };
	ssize_t length = TEMP_FAILURE_RETRY(recvmsg(socket, &header, flags | MSG_CMSG_CLOEXEC));

	if (fds)
		fds->count = 0;
	if (length < 0)
		return -errno;

	take_ancillary(&header, &arrived, sender);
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

/* gVisor answers a receive with no room at once, and takes nothing. */
ssize_t stp_discard_message(int socket)
{
	char byte;

	return recv(socket, &byte, sizeof(byte), MSG_DONTWAIT);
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

int stp_fd_copy_aside(int fd)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_HIGH_FD);

	return copy >= 0 ? copy : fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static int change_for(int fd, int copy)
{
	STP_NO_CANCEL;

	if (copy < 0)
		return fd;
	close(fd);
	return copy;
}

int stp_fd_set_aside(int fd)
{
	return change_for(fd, stp_fd_copy_aside(fd));
}

int stp_fd_avoid_stdio(int fd)
{
	int command;

	if (fd > STDERR_FILENO)
		return fd;
	command = fcntl(fd, F_GETFD) & FD_CLOEXEC ? F_DUPFD_CLOEXEC : F_DUPFD;
	return change_for(fd, fcntl(fd, command, STDERR_FILENO + 1));
}

/* Not through libc: within a close(), ThreadSanitizer takes the descriptor for closed already. */
struct stp_file_id stp_file_id(int fd)
{
	struct statx status = {};

	if (fd < 0 || syscall(SYS_statx, fd, "", AT_EMPTY_PATH, STATX_INO, &status))
		return (struct stp_file_id){};
	return (struct stp_file_id){ makedev(status.stx_dev_major, status.stx_dev_minor),
				     status.stx_ino };
}

bool stp_fd_is_file(int fd, struct stp_file_id file)
{
	struct stp_file_id now = stp_file_id(fd);

	return now.inode && now.inode == file.inode && now.device == file.device;
}
