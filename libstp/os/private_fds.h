/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Descriptors that the child of a fork closes at once. They are kept apart from the heap, whose
 * pages may be missing in the child: ibv_fork_init() withholds every page of a registered buffer.
 */
#ifndef STP_OS_PRIVATE_FDS_H
#define STP_OS_PRIVATE_FDS_H

/* Returns `fd`, and leaves errno and a negative `fd` alone. */
int stp_private_fd(int fd);

void stp_private_fd_close(int fd);
void stp_private_fds_close_all(void);

#endif
