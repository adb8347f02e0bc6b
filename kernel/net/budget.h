/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What one peer has waiting in this host's queues: for its address, in a qdisc or in the interface.
 * Each has a budget of its own, so a peer whose packets stand still takes nothing from the others.
 */
#ifndef STP_KERNEL_NET_BUDGET_H
#define STP_KERNEL_NET_BUDGET_H

#include <linux/skbuff.h>

struct stp_budget {
	refcount_t bytes; /* and one more until it is closed */
};

/* For the runner. NULL for want of memory. */
struct stp_budget *stp_budget_open(void);

/* It is freed with its last packet. */
void stp_budget_close(struct stp_budget *budget);

static inline u32 stp_budget_used(const struct stp_budget *budget)
{
	return refcount_read(&budget->bytes) - 1;
}

/* Gives the buffer to the socket, and charges for it until the stack lets it go. */
void stp_budget_charge(struct stp_budget *budget, struct sk_buff *skb, struct sock *sk);

/* Every budget must be closed. Waits for their packets, which call back into the module. */
void stp_budgets_stop(void);

#endif
