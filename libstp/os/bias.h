/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A biased lock spares the one thread that keeps taking it, the bias owner, any atomic instruction:
 * that thread only marks its slot with a plain store. Any other thread takes the real lock, ends
 * the bias, makes every thread pass a barrier with membarrier(), and waits for the slot to be
 * cleared. A zeroed struct has no owner.
 */
#ifndef STP_OS_BIAS_H
#define STP_OS_BIAS_H

#include "libstp/engine/base/base.h"

/* A thread that has lost the bias may still mark its slot once, so a slot never changes hands. */
#define STP_BIAS_SLOTS 4

struct stp_bias {
	uintptr_t owner; /* its identity plus its slot's number */
	u8 slots[STP_BIAS_SLOTS];

	/* Under the real lock. */
	u16 streak; /* times in a row that `latest` has taken it */
	u8 revocations;
	uintptr_t latest;
	uintptr_t slot_owners[STP_BIAS_SLOTS];
};

/* Its address is a thread's identity. */
extern __thread u32 stp_bias_anchor __attribute__((tls_model("initial-exec")));

/* Without this, or if the kernel refuses, nothing is ever biased. Quickest with a single thread. */
void stp_bias_prepare(void);

/*
 * If so, whoever takes the lock next will see what this thread has written by now, as if it had
 * passed a full barrier.
 */
static inline bool stp_bias_is_ours(const struct stp_bias *bias)
{
	stp_compiler_barrier();
	return stp_read_once(&bias->owner) - (uintptr_t)&stp_bias_anchor < STP_BIAS_SLOTS;
}

static inline void stp_bias_leave(u8 *slot)
{
	stp_store_release(slot, 0);
}

/*
 * Returns the slot that it has taken, or NULL if the real lock is needed. The owner finds its
 * slot taken when a fiber or a signal handler shares its thread.
 */
static inline u8 *stp_bias_enter(struct stp_bias *bias)
{
	uintptr_t owner = stp_read_once(&bias->owner);
	uintptr_t number = owner - (uintptr_t)&stp_bias_anchor;

	if (unlikely(number >= STP_BIAS_SLOTS || stp_load_acquire(&bias->slots[number])))
		return NULL;
	stp_write_once(&bias->slots[number], 1);
	stp_compiler_barrier();
	if (likely(stp_load_acquire(&bias->owner) == owner))
		return &bias->slots[number];
	stp_bias_leave(&bias->slots[number]);
	return NULL;
}

/* The rest is for the holder of the real lock, who has it to itself only after this. */
void stp_bias_exclude(struct stp_bias *bias);

/* The same, but gives up at `deadline`, as it must if this very thread was interrupted inside. */
bool stp_bias_exclude_until(struct stp_bias *bias, u64 deadline);

/* Counts a use of the lock that a bias would have spared, and grants one after enough in a row. */
void stp_bias_earn(struct stp_bias *bias);

#endif
