/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The InfiniBand communication manager (IBA chapter 12), with no I/O: MADs and the time come in;
 * MADs, events and a deadline go out. The host keeps `now` current, and defines stp_host_alloc()
 * and stp_host_free(). Failures are a negative errno.
 */
#ifndef STP_CM_CM_H
#define STP_CM_CM_H

#include "libstp/engine/counters/counters.h"
#include "libstp/engine/base/list.h"
#include "libstp/engine/base/timer.h"
#include "message.h"

#define STP_CM_TIME(exponent) (4096ULL << (exponent))

/* A message is sent again at growing intervals, and given up after about 17 seconds. */
#define STP_CM_RESPONSE_TIMEOUT 18
#define STP_CM_MAX_RETRIES	15
#define STP_CM_TIMEOUT		((STP_CM_MAX_RETRIES + 1) * STP_CM_TIME(STP_CM_RESPONSE_TIMEOUT))

/* What an MRA asks for, and the most that one is granted: about 69 seconds more. */
#define STP_CM_SERVICE_TIMEOUT 24

#define STP_CM_TIME_WAIT (2 * STP_CM_TIME(STP_CM_RESPONSE_TIMEOUT))

/* How many connections may outlive their owners, to finish disconnecting or to wait out time. */
#define STP_CM_MAX_ORPHANS 16384

#define STP_CM_BUCKETS 1024

/* A service ID resolution (SIDR) uses the two REQ states too. */
enum stp_cm_state {
	STP_CM_REQ_SENT,
	STP_CM_REQ_RECEIVED,
	STP_CM_REP_SENT,
	STP_CM_REP_RECEIVED,
	STP_CM_ESTABLISHED,
	STP_CM_DREQ_SENT,
	STP_CM_DREQ_RECEIVED,
	STP_CM_TIME_WAITING,
	STP_CM_CLOSED,
};

enum stp_cm_event {
	STP_CM_EVENT_REPLY, /* a REP, to be confirmed or rejected; or a SIDR_REP, which is final */
	STP_CM_EVENT_ESTABLISHED,
	STP_CM_EVENT_REJECTED,
	STP_CM_EVENT_TIMED_OUT,
	STP_CM_EVENT_DISCONNECTED,
	STP_CM_EVENT_DISCONNECT_TIMED_OUT,
	STP_CM_EVENT_TIME_WAIT_OVER,
};

struct stp_cm_ends {
	struct stp_gid local;
	struct stp_gid remote;
	u32 ifindex; /* for the host: the interface by which a MAD came, or zero */
};

struct stp_cm_connection {
	/* The owner may read these. */
	void *owner;
	enum stp_cm_state state;
	bool is_sidr;
	struct stp_cm_ends ends;
	struct stp_cm_path path;
	struct stp_cm_offer ours, theirs;

	struct stp_cm *cm;
	struct stp_list by_local_id;
	struct stp_list by_remote_id; /* only where the other side asked */
	u32 local_id, remote_id;
	u64 transaction;
	u64 service_id;
	bool replied;  /* a REP has passed, so the QPs may have carried packets */
	bool extended; /* an MRA has put off `give_up` */
	struct stp_timer timer;
	u64 interval;
	u64 give_up;
	enum stp_cm_kind last_kind;
	u8 last_sent[STP_MAD_SIZE];
};

/* Enough for another CM to carry a connection on. */
struct stp_cm_saved {
	u32 state;
	u32 local_id, remote_id;
	u8 is_sidr, is_passive, replied;
	u64 transaction;
	u64 service_id;
	struct stp_cm_path path;
	struct stp_cm_offer ours, theirs;
	u8 last_sent[STP_MAD_SIZE];
};

/* None of these may call back into the CM. */
struct stp_cm_ops {
	void (*send)(struct stp_cm *cm, const struct stp_cm_ends *ends, const u8 mad[STP_MAD_SIZE]);

	/*
	 * Offers a new REQ or SIDR_REQ. Returns 0 after setting the connection's owner, or a reason
	 * to refuse it, or a negative errno to drop it: EBADMSG if it is ill-formed, and any other
	 * if there is no room for it until its sender tries again.
	 */
	int (*request)(struct stp_cm_connection *connection, const struct stp_cm_message *message);

	/* `message` is the cause of a REPLY or of REJECTED, and otherwise NULL. */
	void (*event)(struct stp_cm_connection *connection, enum stp_cm_event event,
		      const struct stp_cm_message *message);

	void (*count)(enum stp_counter counter, u64 n);

	/* Optional: a connection that has an owner has changed, and is worth saving again. */
	void (*changed)(struct stp_cm_connection *connection);
};

struct stp_cm {
	u64 now;
	const struct stp_cm_ops *ops;
	u64 guid;
	u32 next_id;
	u32 num_connections;
	u32 num_orphans;
	bool awaits_restores; /* so a message for an unknown connection gets no answer yet */
	struct stp_timers timers;
	struct stp_list by_local_id[STP_CM_BUCKETS];
	struct stp_list by_remote_id[STP_CM_BUCKETS];
};

/* `seed` should be random, so that the IDs differ from those of an earlier run. */
void stp_cm_init(struct stp_cm *cm, const struct stp_cm_ops *ops, u64 guid, u32 seed);

/* Frees every connection and says nothing. */
void stp_cm_destroy(struct stp_cm *cm);

void stp_cm_receive(struct stp_cm *cm, const struct stp_cm_ends *ends, const u8 mad[STP_MAD_SIZE]);

/* Takes back a MAD sent to a machine with no CM, as a CM with no listener would answer it. */
void stp_cm_bounce(struct stp_cm *cm, const struct stp_cm_ends *ends, const u8 mad[STP_MAD_SIZE]);

/* To be called once `now` has reached stp_cm_deadline(). */
void stp_cm_expire(struct stp_cm *cm);

static inline u64 stp_cm_deadline(const struct stp_cm *cm)
{
	return stp_timers_deadline(&cm->timers);
}

/*
 * Sends a REQ or a SIDR_REQ, of which the caller gives the kind, service ID, offer, path and
 * private data. Returns NULL if memory has run out.
 */
struct stp_cm_connection *stp_cm_connect(struct stp_cm *cm, const struct stp_cm_ends *ends,
					 const struct stp_cm_message *request, void *owner);

/* These fail with EINVAL in the wrong state, or if the private data does not fit. */
int stp_cm_accept(struct stp_cm_connection *connection, const struct stp_cm_offer *offer,
		  const void *data, u32 size);
int stp_cm_reject(struct stp_cm_connection *connection, enum stp_cm_reason reason, const void *data,
		  u32 size);

/* Answers a REP with an RTU. */
int stp_cm_confirm(struct stp_cm_connection *connection);

/* Takes the arrival of data in place of an RTU. EISCONN if that has come. */
int stp_cm_establish(struct stp_cm_connection *connection);

/* Starts to disconnect, or agrees to. Does nothing in other states. */
void stp_cm_disconnect(struct stp_cm_connection *connection);

/* The owner lets go. The CM rejects or disconnects as need be, and frees the connection. */
void stp_cm_release(struct stp_cm_connection *connection);

void stp_cm_save(const struct stp_cm_connection *connection, struct stp_cm_saved *saved);

/*
 * Carries on what an earlier CM saved, and repeats the message that awaits an answer. Returns NULL
 * if `saved` makes no sense, its ID is taken, or memory has run out.
 */
struct stp_cm_connection *stp_cm_restore(struct stp_cm *cm, const struct stp_cm_ends *ends,
					 const struct stp_cm_saved *saved, void *owner);

/* For a connection within one CM: disconnects it if its other end has not been restored. */
void stp_cm_check_other_end(struct stp_cm_connection *connection);

#endif
