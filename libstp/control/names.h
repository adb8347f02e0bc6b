/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Abstract socket names under that of an stpd. A name is taken for as long as any process has its
 * socket, so it tells one stpd what the clients of the last still have, even if they are stopped.
 */
#ifndef STP_CONTROL_NAMES_H
#define STP_CONTROL_NAMES_H

#include <sys/types.h>

#include "libstp/engine/base/base.h"

struct stp_name {
	uid_t user;
	u16 udp_port;
	const char *kind;
	u32 number;
};

/* Returns a datagram socket that only its holders can send to, or a negative errno. */
int stp_name_take(struct stp_name name);

bool stp_name_is_taken(struct stp_name name);
bool stp_name_is_of(struct stp_name name, int socket);

/* The same for the store of a user's stpd. An earlier store need not have gone. */
int stp_store_name_take(uid_t user, u16 udp_port);
bool stp_store_name_is_taken(uid_t user, u16 udp_port);

#endif
