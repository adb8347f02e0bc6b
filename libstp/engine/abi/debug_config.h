/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What an operator asks of a device. These structs cross into the kernel, and have no padding. */
#ifndef STP_ENGINE_ABI_DEBUG_CONFIG_H
#define STP_ENGINE_ABI_DEBUG_CONFIG_H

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

struct stp_debug_config {
	struct stp_faults faults;
	struct stp_selector faulted;
	u32 link_is_down;
	u32 emit_cpu; /* one more than its number, or zero to leave the stage unbound */
};

enum stp_debug_change {
	STP_CHANGE_FAULTS = 1 << 0,
	STP_CHANGE_LINK = 1 << 1,
	STP_CHANGE_EMIT_CPU = 1 << 2,
	STP_CHANGE_QP_ERROR =
		1 << 3, /* no lasting order: it fails the QPs that `faulted` selects */
	STP_CHANGE_ANYTHING = (1 << 4) - 1,
};

struct stp_debug_update {
	struct stp_debug_config config;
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

struct stp_tap;

/* The host changes `config` and `taps` as it likes, and then calls stp_inspection_apply(). */
struct stp_inspection {
	struct stp_debug_config config;
	struct stp_tap *taps[STP_MAX_TAPS];
	u32 held_bytes;
};

/* Whom a QP belongs to: an open context. Its own faults yield to the operator's. */
struct stp_user {
	u32 process;
	u32 num_created; /* QPs, which gives each the same dice in every run */
	struct stp_faults faults;
	u32 held_bytes; /* of its packets that faults are delaying */
	u32 most_held;	/* zero for no bound but the engine's */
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

static inline bool stp_debug_update_is_valid(const struct stp_debug_update *update)
{
	return !(update->changes & ~STP_CHANGE_ANYTHING) && !update->reserved &&
	       stp_faults_are_valid(&update->config.faults);
}

static inline void stp_debug_config_update(struct stp_debug_config *config,
					   const struct stp_debug_update *update)
{
	if (update->changes & STP_CHANGE_FAULTS) {
		config->faults = update->config.faults;
		config->faulted = update->config.faulted;
	}
	if (update->changes & STP_CHANGE_LINK)
		config->link_is_down = update->config.link_is_down != 0;
	if (update->changes & STP_CHANGE_EMIT_CPU)
		config->emit_cpu = update->config.emit_cpu;
}

#endif
