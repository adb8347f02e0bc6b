// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "calls.h"

#include <linux/hashtable.h>
#include <rdma/ib_cm.h>
#include <rdma/ibta_vol1_c12.h>

/* We do not hear of every call that fails, so the oldest makes way. */
#define MAX_CALLS   4096
#define BUCKET_BITS 9

/* A REJ repeats its REQ's transaction ID, by which we know one that is about an earlier try. */
#define NEXT_TRY BIT_ULL(56)

#define REJECTS_REQ 0

struct call {
	struct list_head node;
	struct hlist_node by_id, by_psn;
	struct cm_req_msg request;
};

struct stp_calls {
	spinlock_t lock; /* for all the rest */
	u32 count;
	struct list_head oldest_first;
	DECLARE_HASHTABLE(by_id, BUCKET_BITS);
	DECLARE_HASHTABLE(by_psn, BUCKET_BITS);
};

static bool is_message(const struct ib_mad_hdr *header, __be16 attribute)
{
	return header->mgmt_class == IB_MGMT_CLASS_CM && header->method == IB_MGMT_METHOD_SEND &&
	       header->attr_id == attribute;
}

static void forget(struct stp_calls *calls, struct call *call)
{
	list_del(&call->node);
	hash_del(&call->by_id);
	hash_del(&call->by_psn);
	calls->count--;
	kfree(call);
}

static struct call *find(struct stp_calls *calls, u32 id)
{
	struct call *call;

	hash_for_each_possible(calls->by_id, call, by_id, id)
		if (IBA_GET(CM_REQ_LOCAL_COMM_ID, &call->request) == id)
			return call;
	return NULL;
}

static void add(struct stp_calls *calls, struct call *call)
{
	u32 id = IBA_GET(CM_REQ_LOCAL_COMM_ID, &call->request);

	if (find(calls, id)) {
		kfree(call);
		return;
	}
	if (calls->count++ == MAX_CALLS)
		forget(calls, list_first_entry(&calls->oldest_first, struct call, node));
	list_add_tail(&call->node, &calls->oldest_first);
	hash_add(calls->by_id, &call->by_id, id);
	hash_add(calls->by_psn, &call->by_psn, IBA_GET(CM_REQ_STARTING_PSN, &call->request));
}

/* The MAD layer posts a header and a body. */
void stp_call_note(struct stp_dev *dev, const struct ib_send_wr *wr)
{
	const struct ib_sge *sge = wr->sg_list;
	unsigned long irq_flags;
	struct call *call;

	if (wr->num_sge != 2 || sge[0].length != IB_MGMT_MAD_HDR ||
	    sge[1].length != IB_MGMT_MAD_DATA ||
	    !is_message((void *)(uintptr_t)sge[0].addr, CM_REQ_ATTR_ID))
		return;
	call = kmalloc(sizeof(*call), GFP_ATOMIC | __GFP_NOWARN);
	if (!call)
		return;
	memcpy(&call->request.hdr, (void *)(uintptr_t)sge[0].addr, IB_MGMT_MAD_HDR);
	memcpy(call->request._data, (void *)(uintptr_t)sge[1].addr, IB_MGMT_MAD_DATA);
	spin_lock_irqsave(&dev->calls->lock, irq_flags);
	add(dev->calls, call);
	spin_unlock_irqrestore(&dev->calls->lock, irq_flags);
}

static bool reject_if_wide(struct stp_dev *dev, const struct cm_req_msg *request,
			   struct cm_rej_msg *rejection)
{
	struct stp_gid gid = stp_gid_from(
		IBA_GET_MEM_PTR(CM_REQ_PRIMARY_REMOTE_PORT_GID, (struct cm_req_msg *)request));
	u32 mtu = IBA_GET(CM_REQ_PATH_PACKET_PAYLOAD_MTU, request);
	struct stp_gid_entry entry;

	if (!stp_gids_read(&dev->gids, stp_gids_find(&dev->gids, &gid), &entry) ||
	    mtu <= ib_mtu_int_to_enum(stp_roce_mtu(stp_dev_link_mtu(dev, entry.ifindex))))
		return false;
	*rejection = (struct cm_rej_msg){ .hdr = request->hdr };
	rejection->hdr.attr_id = CM_REJ_ATTR_ID;
	IBA_SET(CM_REJ_REMOTE_COMM_ID, rejection, IBA_GET(CM_REQ_LOCAL_COMM_ID, request));
	IBA_SET(CM_REJ_MESSAGE_REJECTED, rejection, REJECTS_REQ);
	IBA_SET(CM_REJ_REASON, rejection, IB_CM_REJ_INVALID_MTU);
	return true;
}

static bool narrow(struct cm_req_msg *request)
{
	u32 mtu = IBA_GET(CM_REQ_PATH_PACKET_PAYLOAD_MTU, request);

	if (mtu <= IB_MTU_256)
		return false;
	IBA_SET(CM_REQ_PATH_PACKET_PAYLOAD_MTU, request, mtu - 1);
	be64_add_cpu(&request->hdr.tid, NEXT_TRY);
	return true;
}

/* The CM repeats only its own REQ, so a REJ of that makes us repeat ours. */
static bool ask_again(struct stp_calls *calls, const struct cm_rej_msg *rejection,
		      struct cm_req_msg *request)
{
	struct call *call = find(calls, IBA_GET(CM_REJ_REMOTE_COMM_ID, rejection));

	if (!call)
		return false;
	if (IBA_GET(CM_REJ_REASON, rejection) != IB_CM_REJ_INVALID_MTU ||
	    (rejection->hdr.tid == call->request.hdr.tid && !narrow(&call->request))) {
		forget(calls, call);
		return false;
	}
	*request = call->request;
	return true;
}

bool stp_call_intercept(struct stp_dev *dev, const struct ib_mad *mad, struct ib_mad *answer)
{
	bool answers;

	if (is_message(&mad->mad_hdr, CM_REQ_ATTR_ID))
		return reject_if_wide(dev, (const void *)mad, (void *)answer);
	if (!is_message(&mad->mad_hdr, CM_REJ_ATTR_ID))
		return false;
	spin_lock_irq(&dev->calls->lock);
	answers = ask_again(dev->calls, (const void *)mad, (void *)answer);
	spin_unlock_irq(&dev->calls->lock);
	return answers;
}

/* A REQ may name anybody's QP, but only its own caller knows its PSN. */
void stp_call_conclude(struct stp_dev *dev, u32 qpn, struct stp_qp_attr *attr)
{
	struct stp_calls *calls = dev->calls;
	u32 psn = attr->rq_psn & STP_24_BITS;
	struct call *call;

	spin_lock_irq(&calls->lock);
	hash_for_each_possible(calls->by_psn, call, by_psn, psn) {
		if (IBA_GET(CM_REQ_STARTING_PSN, &call->request) != psn ||
		    IBA_GET(CM_REQ_LOCAL_QPN, &call->request) != qpn)
			continue;
		attr->path_mtu = stp_min(attr->path_mtu,
					 IBA_GET(CM_REQ_PATH_PACKET_PAYLOAD_MTU, &call->request));
		forget(calls, call);
		break;
	}
	spin_unlock_irq(&calls->lock);
}

int stp_calls_create(struct stp_dev *dev)
{
	dev->calls = kvzalloc(sizeof(*dev->calls), GFP_KERNEL);
	if (!dev->calls)
		return -ENOMEM;
	spin_lock_init(&dev->calls->lock);
	INIT_LIST_HEAD(&dev->calls->oldest_first);
	return 0;
}

void stp_calls_destroy(struct stp_dev *dev)
{
	struct stp_calls *calls = dev->calls;

	while (calls && calls->count)
		forget(calls, list_first_entry(&calls->oldest_first, struct call, node));
	kvfree(calls);
}
