/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The register of the device's descriptors, which share a table with the program's. The preload's
 * close() and its kin pass over them, its dup2() moves them out of the way, and the child of a
 * fork closes them at once. Each has one home, the variable that holds its number, which a move
 * rewrites: so a home stays in place, and its number is not kept anywhere else.
 */
#ifndef STP_OS_PRIVATE_FDS_H
#define STP_OS_PRIVATE_FDS_H

#include <stdbool.h>

/* Linux's default for fs.nr_open. */
#define STP_FD_LIMIT (1 << 20)

/* These three return 0, or a negative errno with -1 in the home. */

/* Takes over the descriptor that a call has returned, or reports the errno of its failure. */
int stp_private_fd(int *home, int fd);

int stp_private_fd_copy(int *home, int fd);

/* Uses one of the program's, and gets a copy only when the program closes or replaces it. */
int stp_private_fd_borrow(int *home, int fd);

/* Leaves -1 in the home. Closes nothing that is borrowed, or that is another file by now. */
void stp_private_fd_close(int *home);

/*
 * Holds up the program's close() and dup2(), so that a thread of the device's can open a descriptor
 * and register it as one step. It nests: pass the result to the unlock. Nothing between may block.
 */
bool stp_private_fds_lock(void);
void stp_private_fds_unlock(bool was_taken);

/* Sets the function that waits until no thread still uses a number that it read before a move. */
void stp_private_fds_on_move(void (*outwait_users)(void));

/* The rest is for the preload, and is safe in a signal handler. */

enum stp_fd_owner {
	STP_FD_CLOSED,
	STP_FD_PROGRAM,
	STP_FD_BORROWED,
	STP_FD_DEVICE,
};

/* Past the highest number that has been registered. The child of vfork() has registered none. */
int stp_private_fds_end(void);

enum stp_fd_owner stp_fd_owner(int fd);
bool stp_fd_is_registered(int fd);

/* Gives the device another number, and leaves `fd` open. Returns 0 or a negative errno. */
int stp_private_fd_move(int fd);

#endif
