/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The UDP port is open on every interface, so a choice of interfaces is applied to what arrives. */
#ifndef STP_CONTROL_SCOPE_H
#define STP_CONTROL_SCOPE_H

#include "libstp/engine/transport/multicast.h"
#include "pages.h"

#define STP_LOOPBACK_IFINDEX 1

/*
 * Whether a packet came in by one of the port's interfaces, for a group or one of its addresses.
 * Loopback always counts, since an address with no GID stands for 127.0.0.1.
 */
static inline bool stp_port_serves(const struct stp_port_state *port,
				   const struct stp_gid *destination, u32 ifindex)
{
	bool has_address = stp_gid_is_multicast(destination), has_interface = false;

	for (size_t i = 0; i < STP_GID_TABLE_SIZE && !(has_address && has_interface); i++) {
		has_address |= stp_gid_equal(&port->gids[i].gid, destination);
		has_interface |= port->gids[i].ifindex == ifindex;
	}
	return (has_address && has_interface) || ifindex == STP_LOOPBACK_IFINDEX;
}

#endif
