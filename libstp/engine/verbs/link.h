/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A link moves the packets of many QPs: a shared ring, a peer, or the socket beneath a peer. */
#ifndef STP_ENGINE_VERBS_LINK_H
#define STP_ENGINE_VERBS_LINK_H

#include "bound.h"
#include "libstp/engine/base/list.h"
#include "libstp/engine/wire/packet.h"
#include "tail.h"

/* What each packet is charged in stp_room.bytes, beside its payload. */
#define STP_PACKET_OVERHEAD 128

#define STP_DEFAULT_THRESHOLD (64 * 1024)

struct stp_link;
struct stp_qp;
struct stp_route;

/* What a link can take now. */
struct stp_room {
	u32 packets;
	u32 bytes;
	u32 references;
	bool may_overdraw; /* a packet of the QP's MTU may begin if there is room for a byte */
};

struct stp_link_ops {
	/* May also change the link's max_reference and min_reference. */
	struct stp_room (*room)(struct stp_link *link);
	/*
	 * Sends packets that fit the room. Returns `count`, or the index of a packet whose memory
	 * was not there, having sent only those before it. Other failures count as loss.
	 */
	u32 (*send)(const struct stp_route *route, const struct stp_qp *qp,
		    const struct stp_packet *packets, u32 count);
	/* Optional, for a link that gathers what it is sent: all of that must leave now. */
	void (*flush)(struct stp_link *link);
	/*
	 * Optional, for a lossless link: whether its other end is dead or out of reach, or could
	 * not answer a Ping. One that is merely slow or stopped is not silent.
	 */
	bool (*is_silent)(struct stp_link *link);
	/* Optional, for a link that may become lossless: try for that again. */
	void (*insist)(struct stp_link *link);
	/* For a link to the network: sends `length` bytes as datagrams of `segment_size`, or less.
	 */
	void (*send_run)(const struct stp_route *route, const struct stp_span *spans, u32 count,
			 u32 length, u32 segment_size);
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

/* The serials of a link's Pings: see transport/liveness.h. */
struct stp_pings {
	u32 sent;
	u32 answered;
	u32 received;
	u32 queued;	      /* the one that the waiting Pong answers */
	struct stp_list node; /* that Pong's place among the blocked QPs */
};

struct stp_link {
	const struct stp_link_ops *ops;
	/*
	 * Zero for plain RoCEv2. Otherwise the link is lossless and keeps order, and one packet may
	 * carry this much, taking a PSN for each path MTU of it.
	 */
	u32 max_payload;
	u32 max_reference; /* the same for a payload by reference, or zero if there are none */
	u32 min_reference; /* a shorter payload is quicker to copy, even in a long message */
	u32 threshold;	   /* messages this long may go by reference */
	bool is_local;	   /* it stays on this host */
	bool is_gone;	   /* its peer has left, so a datagram must find its way afresh */
	bool has_strayed;  /* its peer may be waiting for a request that no QP here took */
	bool is_early;	   /* it holds what it is sent, as its other end does not yet know of it */
	bool is_polled;	   /* nothing will call stp_link_wake() when it has room again */
	bool has_more;	   /* a QP has had its turn since the last flush, and is not finished */
	u64 drained_at;	   /* when the host last saw it have or make room */
	u64 overdue_at;	   /* when UC or UD last found that to be too long ago */
	u64 hold_until;	   /* unless zero, long messages wait, as it may soon be lossless */
	u64 patience;	   /* added to each timeout of plain RoCEv2, while the host is overloaded */
	u64 excused_until; /* its other end may only be overloaded, so a timeout costs no retry */
	struct stp_bound bound;
	struct stp_pings pings;

	struct stp_list blocked_qps;
	struct stp_list blocked_node;
	struct stp_list flush_node;
};

struct stp_route {
	struct stp_link *link;	/* NULL in a route that leads nowhere yet */
	struct stp_origin ends; /* as our packets leave; `peer` names the far end */
	u32 max_datagram;	/* the largest UDP payload */
	u32 port_mtu;		/* the largest path MTU, in bytes */
	u32 interface;		/* the host's name for that of the source address */
	void *host_data;
};

static inline void stp_link_init(struct stp_link *link, const struct stp_link_ops *ops)
{
	*link = (struct stp_link){ .ops = ops, .is_polled = true };
	stp_list_init(&link->pings.node);
	stp_list_init(&link->blocked_qps);
	stp_list_init(&link->blocked_node);
	stp_list_init(&link->flush_node);
}

/* Before its memory is freed. No route may be left. */
static inline void stp_link_retire(struct stp_link *link)
{
	stp_list_remove(&link->blocked_node);
	stp_list_remove(&link->flush_node);
}

static inline bool stp_link_is_local(const struct stp_link *link)
{
	return link->is_local;
}

static inline bool stp_link_is_lossless(const struct stp_link *link)
{
	return link->max_payload;
}

static inline bool stp_link_may_be_lossless(const struct stp_link *link)
{
	return stp_link_is_lossless(link) || link->ops->insist;
}

/* Whether any QP has more for it than it has taken. */
static inline bool stp_link_has_backlog(const struct stp_link *link)
{
	return link->has_more || !stp_list_empty(&link->blocked_qps);
}

/* For a link that has dropped what it held. */
static inline void stp_link_forget_pings(struct stp_link *link)
{
	link->pings.answered = link->pings.sent;
	link->pings.queued = link->pings.received;
	stp_list_remove(&link->pings.node);
	if (stp_list_empty(&link->blocked_qps))
		stp_list_remove(&link->blocked_node);
}

#endif
