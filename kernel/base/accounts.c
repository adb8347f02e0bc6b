// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "accounts.h"

#include <linux/pid.h>

#include "device.h"

void stp_accounts_init(struct stp_accounts *accounts)
{
	mutex_init(&accounts->lock);
	xa_init_flags(&accounts->open, XA_FLAGS_ALLOC);
	xa_init(&accounts->qps);
	strscpy(accounts->kernel.command, "[kernel]", sizeof(accounts->kernel.command));
}

void stp_counters_gather(struct stp_counters *sum, const struct stp_counters *counters)
{
	for (int i = 0; i < STP_NUM_COUNTERS; i++)
		sum->value[i] += stp_read_once(&counters->value[i]);
}

int stp_account_open(struct stp_accounts *accounts, struct stp_account *account)
{
	int result;

	account->pid = get_pid(task_tgid(current));
	account->user.process = pid_nr(account->pid);
	get_task_comm(account->command, current->group_leader);
	mutex_lock(&accounts->lock);
	result = xa_alloc_cyclic(&accounts->open, &account->id, account, XA_LIMIT(1, INT_MAX),
				 &accounts->next_id, GFP_KERNEL);
	mutex_unlock(&accounts->lock);
	if (result < 0)
		put_pid(account->pid);
	return min(result, 0);
}

void stp_account_close(struct stp_accounts *accounts, struct stp_account *account)
{
	mutex_lock(&accounts->lock);
	xa_erase(&accounts->open, account->id);
	stp_counters_gather(&accounts->closed, &account->counters);
	mutex_unlock(&accounts->lock);
	put_pid(account->pid);
	stp_host_free(account->explanations);
}

/* Every device has a QP1, which is nobody's use of it. */
int stp_qp_record_add(struct stp_accounts *accounts, struct stp_qp_record *record, u32 qpn)
{
	int error;

	if (qpn == STP_GSI_QPN)
		return 0;
	error = xa_insert(&accounts->qps, qpn, record, GFP_KERNEL);
	if (!error)
		atomic_inc(&record->account->num_qps);
	return error;
}

void stp_qp_record_remove(struct stp_accounts *accounts, struct stp_qp_record *record, u32 qpn)
{
	mutex_lock(&accounts->lock);
	if (xa_erase(&accounts->qps, qpn))
		atomic_dec(&record->account->num_qps);
	mutex_unlock(&accounts->lock);
}

struct stp_counters *stp_dev_tally(struct stp_dev *dev, u32 qpn)
{
	const struct stp_qp *qp = stp_engine_find_qp(dev->engine, qpn);

	return qp ? qp->tally : &dev->counters;
}

void stp_dev_count(struct stp_dev *dev, enum stp_counter which)
{
	mutex_lock(&dev->accounts.lock);
	dev->accounts.closed.value[which]++;
	mutex_unlock(&dev->accounts.lock);
}

void stp_dev_read_totals(struct stp_dev *dev, struct stp_counters *totals)
{
	struct stp_accounts *accounts = &dev->accounts;
	struct stp_account *account;
	unsigned long id;

	mutex_lock(&accounts->lock);
	*totals = accounts->closed;
	stp_counters_gather(totals, &dev->counters);
	stp_counters_gather(totals, &accounts->kernel.counters);
	xa_for_each(&accounts->open, id, account)
		stp_counters_gather(totals, &account->counters);
	mutex_unlock(&accounts->lock);
}
