// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "budget.h"

#include <linux/wait_bit.h>
#include <net/sock.h>

#include "libstp/engine/verbs/host.h"

static atomic_t population;

struct stp_budget *stp_budget_open(void)
{
	struct stp_budget *budget = stp_host_alloc(sizeof(*budget));

	if (budget) {
		refcount_set(&budget->bytes, 1);
		atomic_inc(&population);
	}
	return budget;
}

static void refund(struct stp_budget *budget, u32 bytes)
{
	if (!refcount_sub_and_test(bytes, &budget->bytes))
		return;
	stp_host_free(budget);
	if (atomic_dec_and_test(&population))
		wake_up_var(&population);
}

void stp_budget_close(struct stp_budget *budget)
{
	refund(budget, 1);
}

/* The stack keeps a buffer's truesize for as long as a socket owns it. */
static void release_skb(struct sk_buff *skb)
{
	sock_wfree(skb);
	refund(skb_shinfo(skb)->destructor_arg, skb->truesize);
}

void stp_budget_charge(struct stp_budget *budget, struct sk_buff *skb, struct sock *sk)
{
	skb_set_owner_w(skb, sk);
	refcount_add(skb->truesize, &budget->bytes);
	skb_shinfo(skb)->destructor_arg = budget;
	skb->destructor = release_skb;
}

void stp_budgets_stop(void)
{
	wait_var_event(&population, !atomic_read(&population));
	synchronize_net();
}
