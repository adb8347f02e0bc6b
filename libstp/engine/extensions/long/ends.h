/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The two ends of a QP's long transfers. Each works on one at a time. Packets, commands and timers
 * only change their state: the transmit stage does whatever that calls for.
 */
#ifndef STP_ENGINE_EXTENSIONS_LONG_ENDS_H
#define STP_ENGINE_EXTENSIONS_LONG_ENDS_H

#include "libstp/engine/transport/liveness.h"
#include "libstp/engine/transport/stages.h"
#include "long.h"
#include "rolling.h"

/* How often a sender repeats its request. Silence is counted in ticks, so our own stall is none. */
#define STP_LONG_TICK (16 * STP_MSEC)

/* The most in one packet. */
#define STP_LONG_PIECE (1 << 20)

_Static_assert(STP_LONG_PIECE / (STP_MIN_LONG_WINDOW / STP_PAGER_SLOTS) < STP_MAX_SGE,
	       "a packet could lie in too many blocks");

struct stp_long {
	struct stp_list node;
	struct stp_rolling memory;
	u64 wr_id;
	u64 moved;
	u8 status;
	bool has_begun;
	bool has_ended; /* it completes once its memory has been given back */
};

/* What a sender and a receiver have in common. */
struct stp_long_end {
	struct stp_list queue;
	u32 count;
	struct stp_long *current; /* the oldest, once its turn has come */
	u32 serial;
	u16 round;
	u8 state; /* as the next packet will tell it */
	bool owes_packet;
	u32 silent_ticks;
	u64 tick_at;
	struct stp_overdue overdue;
};

struct stp_long_sender {
	struct stp_long_end end;
	bool has_asked;
	u64 sent, limit;
};

struct stp_long_receiver {
	struct stp_long_end end;
	bool has_serial;
	u64 offered;
	u64 granted;
	u64 heard_at;
};

struct stp_longs {
	struct stp_long_sender sender;
	struct stp_long_receiver receiver;
};

static inline struct stp_long *stp_long_oldest(const struct stp_long_end *end)
{
	return stp_list_first(&end->queue, struct stp_long, node);
}

/* The transfer that is moving bytes, or may yet. */
static inline struct stp_long *stp_long_live(const struct stp_long_end *end)
{
	return end->current && !end->current->has_ended ? end->current : NULL;
}

void stp_long_free(struct stp_long_end *end, struct stp_long *transfer);

/* Starts the clock that stp_long_tick() reads. */
void stp_long_wind(struct stp_qp *qp, struct stp_long_end *end);

/* For timer handlers: whether another tick has passed for the live transfer. */
bool stp_long_tick(struct stp_qp *qp, struct stp_long_end *end);

static inline void stp_long_note_life(struct stp_long_end *end)
{
	end->silent_ticks = 0;
	end->overdue = (struct stp_overdue){};
}

/* Whether the other end has said nothing for so long, and is not merely slow or stopped. */
bool stp_long_is_deserted(struct stp_qp *qp, struct stp_long_end *end, u64 timeout);

/* Adds a packet with the end's serial, round and state to the batch, if there is room. */
struct stp_packet *stp_long_add(struct stp_qp *qp, const struct stp_long_end *end, u8 opcode,
				struct stp_piece piece);

/* sender.c. Each function that takes a packet returns false if it has no use for it. */
bool stp_long_take_answer(struct stp_qp *qp, const struct stp_long_header *answer);
void stp_long_start(struct stp_qp *qp, struct stp_work *work);
bool stp_long_is_sending(const struct stp_qp *qp);
void stp_long_fault(struct stp_qp *qp, const struct stp_packet *packet);
void stp_long_cancel_send(struct stp_qp *qp, struct stp_long *transfer);
void stp_long_run_sender(struct stp_qp *qp);
void stp_long_expire_sender(struct stp_qp *qp);

/* receiver.c */
bool stp_long_take_request(struct stp_qp *qp, const struct stp_long_header *request);
bool stp_long_locate(struct stp_qp *qp, const struct stp_packet *packet, struct stp_target *target);
bool stp_long_take_data(struct stp_qp *qp, const struct stp_packet *packet);
void stp_long_cancel_receive(struct stp_qp *qp, struct stp_long *transfer);
void stp_long_run_receiver(struct stp_qp *qp);
void stp_long_expire_receiver(struct stp_qp *qp);
void stp_long_complete_receive(struct stp_qp *qp, struct stp_long *transfer,
			       enum stp_status status);

#endif
