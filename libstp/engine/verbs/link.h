/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A link is a host's way of moving packets: a UDP socket, a shared ring, a simulated wire. */
#ifndef STP_ENGINE_VERBS_LINK_H
#define STP_ENGINE_VERBS_LINK_H

#include "libstp/engine/base/list.h"
#include "libstp/engine/wire/packet.h"
#include "tail.h"

/* What each packet is charged in stp_room.bytes, beside its payload. */
#define STP_PACKET_OVERHEAD 128

struct stp_link;
struct stp_qp;
struct stp_route;

/* What a link can take now. */
struct stp_room {
	u32 packets;
	u32 bytes;
	u32 references;
};

struct stp_link_ops {
	/* May also change the link's max_reference. */
	struct stp_room (*room)(struct stp_link *link);
	/*
	 * Sends packets that fit the room. Returns `count`, or the index of a packet whose memory
	 * was not there, having sent only those before it. Other failures count as loss.
	 */
	u32 (*send)(const struct stp_route *route, const struct stp_qp *qp,
		    const struct stp_packet *packets, u32 count);
	/*
	 * Optional. Performs a whole WRITE before it returns, if stp_target_region() at the peer
	 * has allowed such WRITEs and that is the quicker way. After false, it must be sent as
	 * usual.
	 */
	bool (*write)(struct stp_qp *qp, const struct stp_packet *write);
	/*
	 * Optional, for a local link: see transport/fast_path.h. Sends what it can, and sets the
	 * batch's `more` and `blocked`. Returns false if the transmit list must do the rest.
	 */
	bool (*fast_path)(struct stp_qp *qp);
};

struct stp_link {
	const struct stp_link_ops *ops;
	/*
	 * Zero on a network. Otherwise the link is local: it loses nothing, and one packet may
	 * carry this much, taking a PSN for each path MTU of it.
	 */
	u32 max_payload;
	u32 max_reference; /* the same for a payload by reference, or zero if there are none */
	u32 threshold;	   /* messages this long go by reference or by scheduled transfer */
	u64 drained_at;	   /* when the host last saw it have or make room */
	bool is_gone;	   /* its peer has left, so a datagram must find its way afresh */

	struct stp_list blocked_qps;
	struct stp_list blocked_node;
};

struct stp_route {
	struct stp_link *link;	/* NULL in a route that leads nowhere yet */
	struct stp_origin ends; /* as our packets leave; `peer` names the far end */
	u32 max_datagram;	/* the largest UDP payload */
	u32 port_mtu;		/* the largest path MTU, in bytes */
	void *host_data;
};

static inline void stp_link_init(struct stp_link *link, const struct stp_link_ops *ops)
{
	*link = (struct stp_link){ .ops = ops };
	stp_list_init(&link->blocked_qps);
	stp_list_init(&link->blocked_node);
}

static inline bool stp_link_is_local(const struct stp_link *link)
{
	return link->max_payload;
}

#endif
