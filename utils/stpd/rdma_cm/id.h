/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An rdma_cm ID: the counterpart of a socket. Failures are a negative errno. */
#ifndef STPD_RDMA_CM_ID_H
#define STPD_RDMA_CM_ID_H

#include <rdma/ib_user_ioctl_verbs.h>

#include "libstp/cm/cm.h"
#include "libstp/control/pages.h"
#include "libstp/control/rdma_cm.h"
#include "libstp/user/udp/address.h"
#include "utils/stpd/base/loop.h"
#include "utils/stpd/net/routes.h"

/* The Q_Key of every datagram QP that rdma_cm sets up. */
#define DATAGRAM_QKEY 0x01234567

#define DEFAULT_HOP_LIMIT 64
#define PORT_NUMBER	  1

/* Linux's choice for RoCE, as a timeout: about 0.27 s. The ACK timeout is twice that. */
#define PACKET_LIFETIME 16

enum id_state {
	ID_IDLE,
	ID_BOUND,
	ID_LISTENING,
	ID_RESOLVING,
	ID_ADDRESS_RESOLVED,
	ID_ROUTE_RESOLVED,
	ID_CONNECTING, /* and ever after: `connection` has the rest */
};

/* The wait for the next hop to answer. */
struct resolution {
	struct route route;
	struct timer timer;
	u64 interval;
	u64 give_up;
};

struct id {
	u32 handle;
	u64 uid; /* the program's name for it; zero in a request that has not been accepted */
	struct channel *channel; /* NULL in a request that the program has not seen */
	struct stp_list in_channel;
	enum id_state state;
	u16 port_space;
	u8 qp_type;
	struct stp_list events; /* those of the channel's that are its own */
	u32 events_taken;

	union stp_sockaddr source, destination;
	struct stp_list in_port;
	u32 backlog, waiting;

	struct stp_cm_ends ends; /* `local` is zero until the ID is tied to the device */
	struct stp_cm_path path;
	struct resolution resolution;
	struct stp_cm_connection *connection;
	u32 first_psn;
	struct stp_list groups;

	bool reuse_address;
	bool one_family, one_family_chosen;
	bool ack_timeout_chosen;
};

/* Returns an ID that is in no channel, or NULL if memory has run out. */
struct id *id_create(u16 port_space, u8 qp_type);
void id_destroy(struct id *id);

int id_find(const struct channel *channel, u32 handle, struct id **id);

int id_set_option(struct id *id, const struct rdma_ucm_set_option *option);

static inline bool id_is_datagram(const struct id *id)
{
	return id->qp_type == IB_UVERBS_QPT_UD;
}

static inline bool id_has_device(const struct id *id)
{
	return !stp_gid_is_zero(&id->ends.local);
}

#endif
