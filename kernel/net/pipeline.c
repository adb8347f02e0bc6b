// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What waits here is charged to its peer's budget, which is what bounds the queue. */
#include "pipeline.h"

#include <net/ip.h>
#include <net/ipv6.h>

static bool send_now(const struct stp_dev *dev, struct sk_buff *skb)
{
	int verdict = ip_hdr(skb)->version == 4 ? ip_local_out(dev->net, skb->sk, skb)
						: ip6_local_out(dev->net, skb->sk, skb);

	return !net_xmit_eval(verdict);
}

static void run(struct work_struct *work)
{
	struct stp_dev *dev = container_of(work, struct stp_dev, pipeline.work);
	struct sk_buff *skb;

	while ((skb = skb_dequeue(&dev->pipeline.queue))) {
		u32 packets = skb_shinfo(skb)->gso_segs ?: 1;

		local_bh_disable();
		rcu_read_lock();
		if (!send_now(dev, skb))
			atomic_add(packets, &dev->pipeline.refused);
		rcu_read_unlock();
		local_bh_enable();
		cond_resched();
	}
}

void stp_pipeline_init(struct stp_dev *dev)
{
	skb_queue_head_init(&dev->pipeline.queue);
	INIT_WORK(&dev->pipeline.work, run);
}

void stp_pipeline_free(struct stp_dev *dev)
{
	cancel_work_sync(&dev->pipeline.work);
	skb_queue_purge(&dev->pipeline.queue);
}

bool stp_pipeline_send(struct stp_dev *dev, struct sk_buff *skb)
{
	struct stp_pipeline *pipeline = &dev->pipeline;
	u32 cpu = dev->engine->inspection.config.emit_cpu;

	if (likely(!cpu))
		return send_now(dev, skb);
	stp_count(dev->engine, STP_CTR_TX_DISCARDS, atomic_xchg(&pipeline->refused, 0));
	skb_queue_tail(&pipeline->queue, skb);
	queue_work_on(cpu - 1, system_highpri_wq, &pipeline->work);
	return true;
}
