/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Descriptors, and messages that carry them over a Unix socket. Failures are a negative errno. */
#ifndef STP_OS_FDS_H
#define STP_OS_FDS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define STP_MAX_FDS 4

struct stp_fds {
	unsigned int count;
	int fd[STP_MAX_FDS];
};

/* Never raises SIGPIPE. `fds` may be NULL; `flags` are those of sendmsg(). */
int stp_send_with_fds(int socket, const void *message, size_t size, const struct stp_fds *fds,
		      int flags);

/*
 * Returns the message's length, or 0 at the end of the stream. Descriptors arrive close-on-exec.
 * If the message or its descriptors did not fit, fails with EMSGSIZE or EMFILE and keeps none.
 */
ssize_t stp_receive_with_fds(int socket, void *message, size_t size, struct stp_fds *fds,
			     int flags);

/* The same, and if the socket has SO_PASSCRED, sets `sender` to the real user that sent it. */
ssize_t stp_receive_with_sender(int socket, void *message, size_t size, struct stp_fds *fds,
				int flags, uid_t *sender);

/* Drops the next message, if there is one, and returns as recv(). */
ssize_t stp_discard_message(int socket);

void stp_fds_close(struct stp_fds *fds);

/* Returns one of the descriptors, which stp_fds_close() then leaves open. */
int stp_fds_take(struct stp_fds *fds, unsigned int index);

/* Closes `fd` after a call has failed, and returns that call's negative errno. */
int stp_close_failed(int fd);

/*
 * Returns a close-on-exec copy, clear of the low numbers that programs expect to get or to choose,
 * or at least of the standard streams. On failure, gives -1 and errno.
 */
int stp_fd_copy_aside(int fd);

/* These return the descriptor's new number, or the old one if there is no room for a copy. */
int stp_fd_set_aside(int fd);
int stp_fd_avoid_stdio(int fd);

struct stp_file_id {
	dev_t device;
	ino_t inode; /* zero for a descriptor that is not open */
};

struct stp_file_id stp_file_id(int fd);
bool stp_fd_is_file(int fd, struct stp_file_id file);

#endif
