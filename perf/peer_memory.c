// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Prints the bytes that a context keeps for each idle peer. It must run with STP_PATH=udp. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/blackbox/cm/link.h"

#define PEERS 100
#define QKEY  1

static struct ibv_qp *open_qp(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = devices && *devices ? ibv_open_device(*devices) : NULL;
	struct ibv_pd *pd = context ? ibv_alloc_pd(context) : NULL;
	struct ibv_cq *cq = pd ? ibv_create_cq(context, 1, NULL, NULL, 0) : NULL;
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1 }, .qp_type = IBV_QPT_UD
	};
	struct ibv_qp *qp = cq ? ibv_create_qp(pd, &init) : NULL;
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .qkey = QKEY, .port_num = 1 };

	MUST(!qp || ibv_modify_qp(qp, &attr,
				  IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
	attr.qp_state = IBV_QPS_RTR;
	MUST(ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	attr.qp_state = IBV_QPS_RTS;
	MUST(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN));
	return qp;
}

static void be_peers(int parent)
{
	for (int i = 0; i <= PEERS; i++)
		MUST(write(parent, &open_qp()->qp_num, sizeof(uint32_t)) < 0);
	MUST(read(parent, &parent, 1));
}

/* The first datagram starts the handshake, and the later ones travel in the stream. */
static void visit(struct ibv_qp *qp, struct ibv_ah *ah, int child)
{
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_SEND,
					.send_flags = IBV_SEND_SIGNALED,
					.wr.ud = { ah, 0, QKEY } };
	struct ibv_wc wc;

	MUST(read(child, &wr.wr.ud.remote_qpn, sizeof(uint32_t)) <= 0);
	for (int i = 0; i < 3; i++) {
		MUST(ibv_post_send(qp, &wr, &bad));
		while (!ibv_poll_cq(qp->send_cq, 1, &wc))
			;
		usleep(3000);
	}
}

int main(void)
{
	struct ibv_ah_attr here = { .is_global = 1, .port_num = 1, .grh.hop_limit = 1 };
	struct ibv_qp *qp;
	struct ibv_ah *ah;
	size_t before;
	int ends[2];

	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	if (!fork()) {
		close(ends[0]);
		be_peers(ends[1]);
		return 0;
	}
	close(ends[1]);
	qp = open_qp();
	MUST(ibv_query_gid(qp->context, 1, 0, &here.grh.dgid));
	ah = ibv_create_ah(qp->pd, &here);
	MUST(!ah);
	visit(qp, ah, ends[0]);
	before = mallinfo2().uordblks;
	for (int i = 0; i < PEERS; i++)
		visit(qp, ah, ends[0]);
	printf("%zu\n", (mallinfo2().uordblks - before) / PEERS);
	close(ends[0]);
	return wait(NULL) < 0;
}
