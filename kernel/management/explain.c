// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "explain.h"

#include <linux/moduleparam.h>

#include "extensions/direct.h"

#define KEPT_SENTENCES 32

/* The runner's. */
struct stp_explanations {
	u32 first, count, missed;
	char sentences[KEPT_SENTENCES][STP_SENTENCE_SIZE];
};

static bool explain;
module_param(explain, bool, 0644);
MODULE_PARM_DESC(explain, "Log why work fails on QPs whose owner does not ask (default: off)");

static const struct stp_account *owner_of(const struct stp_qp *qp)
{
	return container_of(qp->counters, struct stp_qp_record, counters)->account;
}

static bool is_heard(const struct stp_qp *qp)
{
	return READ_ONCE(explain) || owner_of(qp)->explanations;
}

static void tell(const struct stp_qp *qp, const char *sentence)
{
	struct stp_explanations *kept = owner_of(qp)->explanations;

	if (!kept)
		ibdev_warn_ratelimited(&stp_dev_of(qp->engine)->ib, "%s\n", sentence);
	else if (kept->count == KEPT_SENTENCES)
		kept->missed++;
	else
		strscpy(kept->sentences[(kept->first + kept->count++) % KEPT_SENTENCES], sentence,
			STP_SENTENCE_SIZE);
}

const struct stp_explainer stp_kernel_explainer = {
	.format = vsnprintf,
	.is_heard = is_heard,
	.tell = tell,
	.has_many_users = true,
};

static int take_oldest(struct stp_account *account, struct stp_direct_explain *answer)
{
	struct stp_explanations *kept = account->explanations ?: stp_host_alloc(sizeof(*kept));

	if (!kept)
		return -ENOMEM;
	account->explanations = kept;
	memset(answer, 0, sizeof(*answer));
	if (!kept->count) {
		swap(answer->missed, kept->missed);
		return 0;
	}
	strscpy(answer->sentence, kept->sentences[kept->first++ % KEPT_SENTENCES],
		sizeof(answer->sentence));
	kept->count--;
	return 0;
}

int stp_kernel_explain(const struct stp_direct_call *call, struct stp_direct_explain *arguments)
{
	return STP_COMMAND(call->dev, take_oldest(&call->context->account, arguments));
}
