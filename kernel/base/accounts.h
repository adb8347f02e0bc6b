/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Who uses a device, and what each has counted. The engine counts a QP's work into its user's
 * account, so the device's totals are a sum. Reading them never stops the engine.
 */
#ifndef STP_KERNEL_BASE_ACCOUNTS_H
#define STP_KERNEL_BASE_ACCOUNTS_H

#include <linux/mutex.h>
#include <linux/sched.h>
#include <linux/xarray.h>

#include "libstp/engine/extensions/debug/inspect.h"
#include "libstp/engine/abi/qp_summary.h"

struct stp_dev;

/* That of an open context, or the one that all the kernel's clients share. */
struct stp_account {
	u32 id;
	struct pid *pid;
	char command[TASK_COMM_LEN];
	atomic_t num_qps, num_cqs, num_mrs, num_ahs;
	struct stp_counters counters;	       /* the runner writes them */
	struct stp_explanations *explanations; /* NULL until its process asks for one */
	struct stp_user user;		       /* the runner's */
};

struct stp_qp_record {
	struct stp_account *account;
	u32 type;
	struct stp_qp_counters counters;
	struct stp_qp_summary summary;
};

struct stp_accounts {
	/* Keeps what the two arrays list in being. Never taken under the runner. */
	struct mutex lock;
	struct xarray open; /* by id, from 1 */
	struct xarray qps;  /* records, by QP number */
	u32 next_id;
	struct stp_account kernel;
	struct stp_counters closed;
};

void stp_accounts_init(struct stp_accounts *accounts);

/* For the calling process. It must have no QP left when it is closed. */
int stp_account_open(struct stp_accounts *accounts, struct stp_account *account);
void stp_account_close(struct stp_accounts *accounts, struct stp_account *account);

/* Removing a record that was never added is harmless. */
int stp_qp_record_add(struct stp_accounts *accounts, struct stp_qp_record *record, u32 qpn);
void stp_qp_record_remove(struct stp_accounts *accounts, struct stp_qp_record *record, u32 qpn);

/* For the runner: where a packet for this QP number is counted. */
struct stp_counters *stp_dev_tally(struct stp_dev *dev, u32 qpn);

/* These may sleep. The first is for whoever is not the runner. */
void stp_dev_count(struct stp_dev *dev, enum stp_counter which);
void stp_dev_read_totals(struct stp_dev *dev, struct stp_counters *totals);

/* Adds counters that may be moving. */
void stp_counters_gather(struct stp_counters *sum, const struct stp_counters *counters);

#endif
