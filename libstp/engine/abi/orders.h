/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What an operator asks of a device. These structs cross into the kernel, and have no padding. */
#ifndef STP_ENGINE_ABI_ORDERS_H
#define STP_ENGINE_ABI_ORDERS_H

#include "libstp/engine/base/base.h"

#define STP_MAX_TAPS 4

/* The chance that is a certainty. */
#define STP_ALWAYS 1000000

#define STP_MAX_FAULT_TIME (86400 * STP_SEC)

/* A zero stands for any. */
struct stp_selector {
	u32 process;
	u32 qpn;
};

/* All zero means none. The times of an outage count from each QP's first packet. */
struct stp_faults {
	u64 seed;
	u32 loss;
	u32 duplication;
	u32 reordering;
	u32 corruption;
	u64 delay;
	u64 outage_start;
	u64 outage_length; /* STP_NEVER if it has no end */
	u64 error_after;   /* packets sent */
};

struct stp_orders {
	struct stp_faults faults;
	struct stp_selector faulted;
	u32 link_is_down;
	u32 emit_cpu; /* one more than its number, or zero to leave the stage unbound */
};

enum stp_amendable {
	STP_AMEND_FAULTS = 1 << 0,
	STP_AMEND_LINK = 1 << 1,
	STP_AMEND_EMIT_CPU = 1 << 2,
	STP_AMEND_QP_ERROR = 1 << 3, /* no lasting order: it fails the QPs that `faulted` selects */
	STP_AMEND_ANYTHING = (1 << 4) - 1,
};

struct stp_amendment {
	struct stp_orders orders;
	u32 changes;
	u32 reserved;
};

enum stp_tap_flag {
	STP_TAP_COMPLETIONS = 1 << 0,
	STP_TAP_DROPS = 1 << 1,
	STP_TAP_ONCE = 1 << 2, /* a packet between two of the device's QPs only as it leaves */
};

struct stp_tap_spec {
	struct stp_selector selector;
	u32 flags;
	u32 payload; /* the most bytes kept of each. Management datagrams are kept whole */
};

static inline bool stp_selects(const struct stp_selector *selector, u32 process, u32 qpn)
{
	return (!selector->process || selector->process == process) &&
	       (!selector->qpn || selector->qpn == qpn);
}

static inline bool stp_faults_any(const struct stp_faults *faults)
{
	return faults->loss || faults->duplication || faults->reordering || faults->corruption ||
	       faults->delay || faults->outage_length || faults->error_after;
}

static inline bool stp_faults_are_valid(const struct stp_faults *faults)
{
	return faults->loss <= STP_ALWAYS && faults->duplication <= STP_ALWAYS &&
	       faults->reordering <= STP_ALWAYS && faults->corruption <= STP_ALWAYS &&
	       faults->delay <= STP_MAX_FAULT_TIME && faults->outage_start <= STP_MAX_FAULT_TIME &&
	       (faults->outage_length <= STP_MAX_FAULT_TIME || faults->outage_length == STP_NEVER);
}

static inline bool stp_amendment_is_valid(const struct stp_amendment *amendment)
{
	return !(amendment->changes & ~STP_AMEND_ANYTHING) && !amendment->reserved &&
	       stp_faults_are_valid(&amendment->orders.faults);
}

static inline void stp_orders_amend(struct stp_orders *orders,
				    const struct stp_amendment *amendment)
{
	if (amendment->changes & STP_AMEND_FAULTS) {
		orders->faults = amendment->orders.faults;
		orders->faulted = amendment->orders.faulted;
	}
	if (amendment->changes & STP_AMEND_LINK)
		orders->link_is_down = amendment->orders.link_is_down != 0;
	if (amendment->changes & STP_AMEND_EMIT_CPU)
		orders->emit_cpu = amendment->orders.emit_cpu;
}

#endif
