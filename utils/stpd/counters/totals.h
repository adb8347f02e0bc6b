/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The device's 64-bit totals and its PMA, both of which outlive stpd. */
#ifndef STPD_COUNTERS_TOTALS_H
#define STPD_COUNTERS_TOTALS_H

#include "libstp/control/messages.h"
#include "libstp/engine/base/list.h"
#include "libstp/os/fds.h"
#include "utils/counters/saved_counters.h"

/* A slot of the live counters. Counting goes on from where the slot's last user stopped. */
struct counter_slot {
	int fd;
	u32 offset;
	struct stp_counters *counters;
	struct stp_counters start;
	struct stp_guest_counters *guest; /* what `fd` holds, if the user is a guest */
	struct stp_list guest_node;
};

/* Failures are a negative errno. */
int totals_start(const struct stp_settings *settings);

/* `is_in_use` if contexts will go on counting without this stpd. */
void totals_stop(bool is_in_use);

/* Lends the files that the next stpd is to inherit. */
struct stp_fds totals_files(void);

/* For what stpd itself sees. */
void totals_count(enum stp_counter which, u64 n);
void totals_read(struct stp_counters *totals);

/* All that the users of a slot have counted. */
void totals_read_slot(u32 slot, struct stp_counters *counted);

int counter_slot_open(struct counter_slot *own, u32 slot, bool is_guest);
void counter_slot_close(struct counter_slot *own);
void counter_slot_read(const struct counter_slot *own, struct stp_counters *counted);

/* A change to either of these is kept by the next totals_save(). */
struct stp_pma *totals_pma(void);
struct kv_file *totals_kv_file(void);
int totals_save(void);

#endif
