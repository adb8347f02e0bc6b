/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A peer is another context across a network, as seen from this one: it decides when bytes leave,
 * and sees that they arrive. To the QPs that use it, it is a link. Between two STP devices that
 * link is ordered and lossless, like shared memory. With any other device it carries plain RoCEv2.
 *
 * This is what a host sees: the set of an engine's peers. Each function runs inside the engine.
 */
#ifndef STP_ENGINE_PEER_PEERS_H
#define STP_ENGINE_PEER_PEERS_H

#include "credit.h"
#include "libstp/engine/abi/peer_summary.h"
#include "libstp/engine/verbs/engine.h"
#include "libstp/engine/wire/hello.h"
#include "libstp/engine/wire/icrc.h"
#include "tx_stream.h"
#include "libstp/engine/base/ranges.h"

#define STP_PEER_BUCKETS 1024

/* The most spans in a run of datagrams, coming or going. */
#define STP_RUN_SPANS 400

/* How much of a run stp_peers_predict() needs to see. */
#define STP_RUN_HEAD 192

struct stp_peer;

struct stp_peers_config {
	u32 receive_budget; /* bytes of payload that the host's queue can really hold */
	u32 threshold;	    /* from which a message is long */
	bool scheduled;	    /* offer wire version 2 */
	bool data_crc;
	bool host_stores_crc; /* its send_run copies, and fills in the CRC of each copy */
	struct stp_peer_summaries *summaries; /* NULL if nobody will read them */
};

/* Datagrams of one flow that came as one, all of one size but the last. */
struct stp_run {
	struct stp_flow flow;
	u8 *data;
	u32 length;
	u32 segment_size;
	u16 ip_id; /* of the first */
	bool knows_ip_id;
	bool is_unstaged; /* `data` is the network's own buffer, and no copy of it */
};

static inline u32 stp_run_count(const struct stp_run *run)
{
	return run->length ? (run->length - 1) / run->segment_size + 1 : 1;
}

/* The payload of a run that the host has been told to put in the program's memory. */
struct stp_prediction {
	struct stp_peer *peer;
	u32 count; /* of datagrams, from the first on, that have some */
	struct stp_span spans[STP_MAX_SGE];
	struct {
		u16 at; /* in the datagram */
		u16 length;
		u32 offset; /* in the spans */
	} parts[STP_BURST_PACKETS];
};

struct stp_peers {
	struct stp_engine *engine;
	struct stp_peers_config config;
	u32 count;
	u32 num_unused;
	u32 num_routes;
	u32 num_overdue;
	u64 answer_time;	/* a moving average over all the peers */
	u64 overflowed_at;	/* when the host last found that its queue had dropped datagrams */
	u32 held_bytes;		/* that wait behind a loss */
	u32 predictions;	/* so many more runs are worth a look ahead */
	struct stp_list unused; /* the longest unused first */
	struct stp_list referring; /* whose streams may refer to the program's memory */
	struct stp_credit_pool credit;
	struct stp_tx_spares spares;
	struct stp_peer *recent; /* the latest to be found */
	struct stp_peer *buckets[STP_PEER_BUCKETS];
	u32 crowds[STP_PEER_BUCKETS]; /* the peers in use, by the hash of their address */

	/* For the run that is being received. */
	struct stp_origin origin;
	struct stp_prediction prediction;
	struct stp_span layout[STP_RUN_SPANS];
	struct stp_packet packets[STP_BURST_PACKETS];
	u32 num_packets;
	u32 runs;
	u32 latest_qpn;	  /* that it has had something for, or zero */
	bool is_unstaged; /* the bytes that are being read */
	struct stp_range ranges[STP_MAX_RANGES];

	/* For the run that is being sent. */
	struct stp_span gathered[STP_RUN_SPANS];
	u8 range_fields[STP_MAX_RANGES * STP_RANGE_SIZE];
	u8 staging[STP_BURST_BYTES];
};

/* `peers` must be zeroed. */
void stp_peers_init(struct stp_peers *peers, struct stp_engine *engine,
		    const struct stp_peers_config *config);

/* No route may be left. It must come before stp_engine_free(). */
void stp_peers_free(struct stp_peers *peers);

/* For stp_host_get_route(): gives a link to a route whose ends, interface and sizes are filled in.
 */
int stp_peers_get_route(struct stp_peers *peers, const struct stp_qp *qp, u32 qpn,
			struct stp_route *route);
void stp_peers_put_route(struct stp_peers *peers, struct stp_route *route);

/* For stp_host_revoke(). */
void stp_peers_revoke(struct stp_peers *peers, const struct stp_qp *qp, u32 key);

/* The same for every reference to these addresses, in a host that has one address space. */
void stp_peers_revoke_range(struct stp_peers *peers, u64 start, u64 end);

/* The same for every span with these `pages`. */
void stp_peers_revoke_pages(struct stp_peers *peers, const void *pages);

/*
 * For a host that is about to end: has the next stp_engine_transmit() send and ask for the reports
 * that could wait. Returns whether a peer that is answering has yet to acknowledge something.
 */
bool stp_peers_hurry(struct stp_peers *peers);

/* Then tells those that may wait for an answer in vain. Until a timeout, they would not ask. */
void stp_peers_take_leave(struct stp_peers *peers);

/* Whether any peer has said that it has more to send. */
static inline bool stp_peers_expect_more(const struct stp_peers *peers)
{
	return peers->credit.requesting;
}

/* Whether the peer that was heard last has yet to acknowledge something. */
bool stp_peers_await_more(const struct stp_peers *peers);

/* Whether a look at the head of the next run, for stp_peers_predict(), is likely to pay. */
static inline bool stp_peers_expect_long(const struct stp_peers *peers)
{
	return peers->predictions;
}

/*
 * Given the first STP_RUN_HEAD bytes of a run, says where all of it should go: in `layout`, so many
 * spans of `data` and of the program's memory. Zero means all to `data`. The host's next call on
 * the engine must be stp_peers_receive() for this run, or else stp_peers_forget_prediction().
 */
u32 stp_peers_predict(struct stp_peers *peers, const struct stp_run *run);

static inline void stp_peers_forget_prediction(struct stp_peers *peers)
{
	peers->prediction.count = 0;
}

/* Checks and counts whatever has come from the network, and gives the engine its packets. */
void stp_peers_receive(struct stp_peers *peers, const struct stp_run *run);

/* The host's queue has dropped so many datagrams. */
static inline void stp_peers_note_overflow(struct stp_peers *peers, u32 count)
{
	stp_count(peers->engine, STP_CTR_RX_SOCKET_DROPS, count);
	peers->overflowed_at = peers->engine->now;
}

/* For a Hello that has come to a QP1 which is not this engine's. */
void stp_peers_receive_hello(struct stp_peers *peers, const struct stp_origin *origin,
			     const struct stp_hello *hello);

/* The host defines the rest. */

/* Fills in a route for answering what has come from `origin`, as for stp_peers_get_route(). */
int stp_host_route_back(struct stp_peers *peers, const struct stp_origin *origin,
			struct stp_route *route);

/*
 * Gives such a route the link by which a peer reaches the network. A receiver's offload merges
 * packets before they are steered, so at one address each block of QPs should be reached from a
 * source port of its own.
 */
int stp_host_open_link(struct stp_peers *peers, struct stp_route *route, u32 qpn);
void stp_host_close_link(struct stp_peers *peers, struct stp_route *route);

/* As stp_host_crc32c(). Fails with -EFAULT if the memory is no longer there. */
int stp_host_crc32c_span(u32 *crc, const struct stp_span *span);

#endif
