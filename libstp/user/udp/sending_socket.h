/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STP_USER_UDP_SENDING_SOCKET_H
#define STP_USER_UDP_SENDING_SOCKET_H

#include <stdbool.h>

/* It never fragments, and is not yet bound. Returns 0, or a negative errno with -1 in the home. */
int stp_sending_socket_open(int *home, bool is_ipv4);

#endif
