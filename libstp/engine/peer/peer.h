/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One peer, as the files of this folder share it. */
#ifndef STP_ENGINE_PEER_PEER_H
#define STP_ENGINE_PEER_PEER_H

#include "flight.h"
#include "libstp/engine/transport/target.h"
#include "libstp/engine/verbs/qp.h"
#include "path_mtu.h"
#include "peers.h"

/* A report that nobody has asked for waits this long for a datagram to ride in. */
#define STP_REPORT_DELAY (2 * STP_MSEC)

#define STP_PAUSE_PER_OVERDUE (8 * STP_MSEC)
#define STP_LONGEST_PAUSE     (4 * STP_SEC)
#define STP_TRIES_PER_ANSWER  4

/* What a run of datagrams takes of the receiver's credit, beside its bytes. */
#define STP_BURST_CHARGE 512

/* How soon to try again when the socket is full, or memory is short. */
#define STP_RETRY_DELAY (200 * STP_USEC)

/* The low bits of a traffic class. */
enum {
	STP_ECN_CAPABLE = 2,
	STP_ECN_MARKED = 3,
	STP_ECN_MASK = 3,
};

/* QPs that share a block of numbers share a context. These two blocks are not contexts. */
enum {
	STP_BLOCK_OF_QP1 = (STP_24_BITS >> STP_QPN_BLOCK_SHIFT) + 1,
	STP_BLOCK_OF_GROUP,
};

struct stp_peer_key {
	struct stp_gid source;
	struct stp_gid destination;
	u32 source_block;
	u32 dest_block;
};

enum stp_peer_state {
	STP_PEER_PLAIN,
	STP_PEER_AGREED,
	STP_PEER_REJOINING, /* the connection was reset, and its unsent frames wait for the next */
};

struct stp_handshake {
	u32 cookie;
	u32 peer_cookie; /* zero until a Hello has come */
	u32 source_qpn;	 /* the latest pair to use the peer */
	u32 dest_qpn;
	u32 peer_credit;
	u32 peer_max_datagram;
	u32 unreliable_bytes; /* sent with no flow control, while we wait for the first answer */
	u8 hellos;
	bool has_crc;
	bool has_ever_agreed;
	u64 began_at;
	u64 hello_at;
	u64 flood_held_until; /* zero until too many of those bytes have left */
};

/* Offsets, in order: arrived <= sent <= stream.end. */
struct stp_peer_tx {
	struct stp_tx_stream stream;
	struct stp_flight flight;
	struct stp_congestion congestion;
	struct stp_path_mtu mtu;
	u64 arrived;
	u64 sent;
	u64 limit;
	u64 sent_at; /* of the latest bytes */
	u64 probe_at;
	u64 probed_at;
	u64 queried_at;
	u64 query_at; /* when to ask the peer's host about a silence */
	u64 wake_at;  /* when pacing or a full socket may let more leave */
	u64 repaired_bytes;
	u32 next_number;
	u32 highest_number; /* that the receiver has seen */
	u32 probe_number;
	u32 round_end; /* the round trip is over when this number is heard of */
	u32 credit;    /* the window of the latest report */
	u32 idle_credit;
	u32 unrequested; /* bytes since a datagram last asked for a report */
	u32 copy_only;	 /* bytes to send by copy, after a reference has failed */
	u16 report_serial;
	u16 marks;
	u8 duplicates;
	u8 probes;	 /* since anything new arrived */
	u8 front_losses; /* how often the first missing byte has been lost */
	u8 unanswered_queries;
	u8 answered_queries;
	u8 excused_queries;
	bool has_been_asked; /* for room, since the last reset */
	bool probe_owed;
	bool lacks_credit; /* a QP has found too little since the last transmission */
	bool is_requesting;
};

enum stp_reader_mode {
	STP_READER_HEADERS,
	STP_READER_PLACING,   /* the payload goes to the program's memory as it comes */
	STP_READER_BUFFERING, /* it is gathered in `buffer` */
	STP_READER_SKIPPING,  /* and the packet is then delivered with no payload, or dropped */
};

/* The frame that goes on in a later datagram. */
struct stp_reader {
	struct stp_packet packet;
	struct stp_target target; /* good only within one run */
	u8 *buffer;
	u32 run;
	u32 qp_epoch;
	u32 done; /* of the headers, then of the payload */
	u8 mode;
	bool is_dropped;
	bool is_long; /* its sender has said that it may land in place */
	u8 headers[STP_MAX_FRAME_HEADERS];
	u8 tail[STP_TAIL_SIZE];
};

struct stp_peer_rx {
	struct stp_reader reader;
	struct stp_credit credit;
	struct stp_ranges early; /* what is held beyond `arrived` */
	struct stp_list held;
	u64 arrived;
	u64 highest_at;
	u64 report_at; /* STP_NEVER unless there is news */
	u32 highest_number;
	u32 gap_number; /* from which the unreported gap shows as a loss */
	u16 serial;
	u16 marks;
	u16 padded_number;
	u8 duplicates;
	bool report_owed;
	bool has_unreported_gap;
};

struct stp_peer {
	struct stp_link link;
	struct stp_peers *peers;
	struct stp_engine *engine;
	struct stp_peer *bucket_next;
	struct stp_peer_key key;
	struct stp_route route; /* to the network */
	struct stp_engine_timer timer;
	struct stp_list unused_node;
	struct stp_list referring_node;
	struct stp_peer_summary *summary;
	u64 created_at;
	u64 used_at;
	u64 notified_at; /* of the latest CNP */
	u32 users;
	u32 latest_qpn; /* that has sent through it */
	u32 connection;
	u8 state;
	bool is_overdue; /* it has had to be asked again, and is not yet silent */
	struct stp_handshake handshake;
	struct stp_peer_tx tx;
	struct stp_peer_rx rx;
};

static inline u32 stp_block_of(u32 qpn)
{
	return qpn >> STP_QPN_BLOCK_SHIFT;
}

static inline void stp_peer_wake_at(struct stp_peer *peer, u64 deadline)
{
	stp_engine_wake_at(peer->engine, &peer->timer, deadline);
}

/* For timer handlers: whether `deadline` has come. If it has not, the peer will wake for it. */
static inline bool stp_peer_is_due(struct stp_peer *peer, u64 deadline)
{
	if (deadline <= peer->engine->now)
		return true;
	stp_peer_wake_at(peer, deadline);
	return false;
}

/* A run of datagrams may serve many QPs, and is counted with the work of the last. */
static inline struct stp_counters *stp_run_tally(struct stp_engine *engine, u32 qpn)
{
	const struct stp_qp *qp = stp_engine_find_qp(engine, qpn);

	return qp ? qp->tally : engine->config.counters;
}

static inline void stp_peer_set_overdue(struct stp_peer *peer, bool is_overdue)
{
	peer->peers->num_overdue += is_overdue - peer->is_overdue;
	peer->is_overdue = is_overdue;
}

/*
 * The least time between two tries at drawing an answer. When many peers are late at once the cause
 * is overload, and asking each at the usual pace would crowd out the answers. So they share a few
 * tries in the time that an answer takes.
 */
static inline u64 stp_peer_pause(const struct stp_peer *peer)
{
	const struct stp_peers *peers = peer->peers;
	u64 each = stp_max(peers->answer_time / STP_TRIES_PER_ANSWER, STP_PAUSE_PER_OVERDUE);

	return stp_min((peers->num_overdue - peer->is_overdue) * each, STP_LONGEST_PAUSE);
}

/* The key of the peer that a datagram has come from. */
static inline struct stp_peer_key stp_peer_key_from(const struct stp_origin *origin, u32 own_block,
						    u32 its_block)
{
	return (struct stp_peer_key){ origin->destination, origin->source, own_block, its_block };
}

/* table.c */
struct stp_peer *stp_peer_find(struct stp_peers *peers, const struct stp_peer_key *key);

/*
 * How much longer than usual the peer's host may take to answer. N processes there that all talk
 * to N others make work for N * N, on processors that do not multiply with them.
 */
u64 stp_peer_grace(const struct stp_peer *peer);

/* These make the peer if there is none, and give NULL if they cannot. */
struct stp_peer *stp_peer_for_origin(struct stp_peers *peers, const struct stp_peer_key *key);
struct stp_peer *stp_peer_for_qp1(struct stp_peer *peer);

void stp_peer_summarise(const struct stp_peer *peer);

/* link.c */
extern const struct stp_link_ops stp_stream_link_ops;
const struct stp_link_ops *stp_plain_link_ops(const struct stp_peers *peers);

/* Sends one packet outside the stream. It is lost if there is no room. */
void stp_peer_send_plain(struct stp_peer *peer, const struct stp_packet *packet);

/* handshake.c */
void stp_handshake_init(struct stp_peer *peer);

static inline bool stp_handshake_is_in_grace(const struct stp_peer *peer)
{
	return peer->engine->now - peer->handshake.began_at < stp_peer_grace(peer);
}

/* Calls the other end, unless that is under way or done. */
void stp_handshake_start(struct stp_peer *peer);
void stp_handshake_expire(struct stp_peer *peer);

/* Whether a datagram's number is that of the connection, which it may be the first to confirm. */
bool stp_handshake_admit(struct stp_peer *peer, u32 connection);

/* Tells the sender of a datagram that we have no such connection. */
void stp_handshake_refuse(struct stp_peers *peers, const struct stp_peer_key *key, u32 connection);

/* Ends the connection, and tries for another. */
void stp_handshake_restart(struct stp_peer *peer, enum stp_peer_state meanwhile);
void stp_handshake_query(struct stp_peer *peer);
void stp_handshake_take_leave(struct stp_peer *peer);

/* Whether packets with no flow control have to wait, as the other end may be about to agree. */
bool stp_handshake_holds_back(struct stp_peer *peer);

/* sender.c */

/* Starts afresh, keeping the frames from `offset` on. */
void stp_peer_tx_reset(struct stp_peer *peer, u64 offset);
void stp_peer_tx_open(struct stp_peer *peer);

/* How many bytes of the stream one run of datagrams holds. */
u32 stp_peer_burst_size(const struct stp_peer *peer);

/* Sends repairs, all new bytes, and the probe and the report if they are owed. */
void stp_peer_transmit(struct stp_peer *peer, bool has_more);

/* recovery.c */

/* Returns false if the header tells of bytes or numbers that were never sent. */
bool stp_peer_take_report(struct stp_peer *peer, const struct stp_stream_header *header);

/* Its host says that the process has yet to read what we sent; or that there is no such process. */
void stp_peer_take_alive(struct stp_peer *peer);
void stp_peer_take_absent(struct stp_peer *peer);

/* After anything has left that needs an answer, or has to wait for one. */
void stp_peer_await_report(struct stp_peer *peer);
void stp_peer_tx_expire(struct stp_peer *peer);
bool stp_peer_is_silent(const struct stp_peer *peer);

/* receiver.c */
void stp_peer_rx_reset(struct stp_peer *peer);
void stp_peer_rx_expire(struct stp_peer *peer);

/* Takes the datagram of the run with `index`, whose opcode is STP_OP_STREAM. */
void stp_peer_take_datagram(struct stp_peers *peers, const struct stp_run *run, u32 index);
void stp_peer_describe_rx(const struct stp_peer *peer, struct stp_stream_report *report,
			  u32 most_ranges);
void stp_peer_note_reported(struct stp_peer *peer);

/* reader.c. The bytes must stay until stp_peers_deliver(). False means that they are no frames. */
bool stp_reader_take(struct stp_peer *peer, const u8 *bytes, u32 length);
bool stp_reader_take_void(struct stp_peer *peer, u32 length);
void stp_reader_take_placed(struct stp_peer *peer, u32 length);
void stp_reader_reset(struct stp_reader *reader);

bool stp_frame_parse(struct stp_peer *peer, const u8 *frame, struct stp_packet *packet);

/* Finds where the payload of the frame in progress belongs. */
struct stp_qp *stp_reader_locate(struct stp_peer *peer);

/* receive.c: gives the engine the packets that have been gathered. */
void stp_peers_deliver(struct stp_peers *peers);
void stp_peers_set_origin(struct stp_peers *peers, const struct stp_flow *flow);

static inline u32 stp_run_segment_length(const struct stp_run *run, u32 index)
{
	return stp_min(run->segment_size, run->length - index * run->segment_size);
}

/* predict.c */

/* Whether a datagram with a part in place is intact, and the next of its stream. */
bool stp_prediction_holds(struct stp_peers *peers, const struct stp_run *run, u32 index,
			  const struct stp_peer *peer, const struct stp_stream_header *header);

/* Moves what was put in place, from the datagram with `index` on, back into the run. */
void stp_prediction_undo(struct stp_peers *peers, const struct stp_run *run, u32 index);

#endif
