/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A datagram socket connected to itself. It stands in for the kernel's event files: the program
 * reads and polls it, and the device needs nothing but the same descriptor to send an event.
 */
#ifndef STP_OS_LOOP_SOCKET_H
#define STP_OS_LOOP_SOCKET_H

/* Returns a blocking, close-on-exec socket that holds about 16 events, or a negative errno. */
int stp_loop_socket(void);

#endif
