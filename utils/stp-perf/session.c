// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rdma_cm makes one connection, over which the ends introduce the QPs that they measure. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perf.h"

#define DEPTH		 128
#define LONG_DEPTH	 2
#define MOST_COMPLETIONS (1 << 19)
#define MOST_CHECKED	 (64 << 20)
#define REGION_NAME	 "stp-perf"
#define ACCESS		 (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

void *must_have(void *object, const char *what)
{
	if (!object || object == MAP_FAILED)
		err(1, "%s", what);
	return object;
}

/* Each end gets the other's bytes in place of its own. */
static void exchange(struct session *session, void *bytes, size_t size)
{
	struct rdma_cm_id *id = session->control;
	uint8_t *both = must_have(malloc(2 * size), "malloc");
	struct ibv_mr *mr =
		must_have(ibv_reg_mr(id->pd, both, 2 * size, IBV_ACCESS_LOCAL_WRITE), "ibv_reg_mr");
	struct ibv_sge out = { (uintptr_t)both, size, mr->lkey };
	struct ibv_sge in = { (uintptr_t)both + size, size, mr->lkey };
	struct ibv_send_wr *bad_send,
		send = { .opcode = IBV_WR_SEND, .sg_list = &out, .num_sge = 1 };
	struct ibv_recv_wr *bad_receive, receive = { .sg_list = &in, .num_sge = 1 };

	memcpy(both, bytes, size);
	must(ibv_post_recv(id->qp, &receive, &bad_receive), "ibv_post_recv");
	must(ibv_post_send(id->qp, &send, &bad_send), "ibv_post_send");
	link_await(id->send_cq);
	link_await(id->recv_cq);
	memcpy(bytes, both + size, size);
	must(ibv_dereg_mr(mr), "ibv_dereg_mr");
	free(both);
}

void meet(struct session *session)
{
	exchange(session, &(char){ 0 }, 1);
}

void session_connect(struct session *session, const char *server, const char *port)
{
	struct options theirs = session->options;
	struct ibv_qp_attr prompt = { .min_rnr_timer = 1 };

	session->is_client = server;
	session->control =
		server ? link_to_server(server, port) : link_from_client(link_listen("::", port));
	must(server ? rdma_connect(session->control, NULL) : rdma_accept(session->control, NULL),
	     "connecting");
	must(ibv_modify_qp(session->control->qp, &prompt, IBV_QP_MIN_RNR_TIMER), "ibv_modify_qp");
	exchange(session, &theirs, sizeof(theirs));
	if (memcmp(&theirs, &session->options, sizeof(theirs)) != 0)
		errx(1, "the other end has other options");
}

static struct ibv_qp *create_qp(const struct session *session, uint32_t depth)
{
	const struct options *options = &session->options;
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = session->send_cq,
		.recv_cq = session->recv_cq,
		.cap = { depth, depth, 1, 1, options->is_inline ? options->size : 0 },
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     (options->uses_builders ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.pd = session->control->pd,
		.send_ops_flags =
			IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ,
	};

	return must_have(ibv_create_qp_ex(session->control->verbs, &attr), "ibv_create_qp_ex");
}

/* It takes the path of the control connection. */
static void start_qp(struct ibv_qp *qp, struct ibv_qp_attr attr, uint32_t peer)
{
	attr.qp_access_flags = ACCESS;
	attr.dest_qp_num = peer;
	attr.rq_psn = 0;
	attr.sq_psn = 0;
	attr.max_rd_atomic = 16;
	attr.max_dest_rd_atomic = 16;
	attr.qp_state = IBV_QPS_INIT;
	must(ibv_modify_qp(qp, &attr,
			   IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS),
	     "moving to INIT");
	attr.qp_state = IBV_QPS_RTR;
	must(ibv_modify_qp(qp, &attr,
			   IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				   IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				   IBV_QP_MIN_RNR_TIMER),
	     "moving to RTR");
	attr.qp_state = IBV_QPS_RTS;
	must(ibv_modify_qp(qp, &attr,
			   IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				   IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC),
	     "moving to RTS");
}

void session_start_lanes(struct session *session, struct lane *lanes, uint32_t count)
{
	uint32_t *numbers = must_have(calloc(count, sizeof(*numbers)), "calloc");
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	must(ibv_query_qp(session->control->qp, &attr, IBV_QP_AV, &init), "ibv_query_qp");
	for (uint32_t i = 0; i < count; i++)
		numbers[i] = lanes[i].qp->qp_num;
	exchange(session, numbers, count * sizeof(*numbers));
	for (uint32_t i = 0; i < count; i++)
		start_qp(lanes[i].qp, attr, numbers[i]);
	free(numbers);
	meet(session);
}

static struct lane *connect_lanes(struct session *session, uint32_t count, uint32_t depth)
{
	struct lane *lanes = must_have(calloc(count, sizeof(*lanes)), "calloc");

	for (uint32_t i = 0; i < count; i++)
		lanes[i].qp = create_qp(session, depth);
	session_start_lanes(session, lanes, count);
	return lanes;
}

static double resident_bytes(void)
{
	FILE *file = must_have(fopen("/proc/self/statm", "re"), "/proc/self/statm");
	char line[128] = "", *resident;

	must_have(fgets(line, sizeof(line), file), "/proc/self/statm");
	fclose(file);
	strtoul(line, &resident, 10);
	return strtod(resident, NULL) * getpagesize();
}

static void connect_idle_qps(struct session *session)
{
	uint32_t count = session->options.num_idle_qps;
	double before = resident_bytes();

	free(connect_lanes(session, count, 1));
	session->bytes_per_idle_qp = (resident_bytes() - before) / count;
}

/* What a long transfer moves is not registered. */
static uint8_t *create_area(const struct session *session, bool is_region, uint32_t *lkey,
			    uint32_t *rkey)
{
	struct stpdv_region_init_attr attr = { .name = REGION_NAME,
					       .length = session->options.size * session->slots,
					       .access = ACCESS };
	struct ibv_pd *pd = session->control->pd;
	const struct stpdv_region *region;
	const struct ibv_mr *mr;
	void *bytes;

	if (is_region) {
		region = must_have(stpdv_create_region(pd, &attr, sizeof(attr)), "the region");
		*lkey = region->lkey;
		*rkey = region->rkey;
		return memset(region->addr, 0, attr.length);
	}
	bytes = mmap(NULL, attr.length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memset(must_have(bytes, "mmap"), 0, attr.length);
	if (session->options.operation == LONG)
		return bytes;
	mr = must_have(ibv_reg_mr(pd, bytes, attr.length, ACCESS | IBV_ACCESS_LOCAL_WRITE),
		       "ibv_reg_mr");
	*lkey = mr->lkey;
	*rkey = mr->rkey;
	return bytes;
}

static void share_memory(struct session *session)
{
	bool reads = session->options.operation == READ, in_region = session->options.uses_region;
	uint32_t source_rkey = 0, target_rkey = 0;
	struct stpdv_remote_region opened;
	uint64_t remote[2];

	session->source =
		create_area(session, in_region && reads, &session->source_key, &source_rkey);
	session->target =
		create_area(session, in_region && !reads, &session->target_key, &target_rkey);
	remote[0] = (uintptr_t)(reads ? session->source : session->target);
	remote[1] = reads ? source_rkey : target_rkey;
	exchange(session, remote, sizeof(remote));
	session->remote_address = remote[0];
	session->remote_key = remote[1];
	for (uint32_t i = 0; in_region && i < session->options.num_qps; i++) {
		must(stpdv_open_region(session->lanes[i].qp, REGION_NAME, 10000, &opened,
				       sizeof(opened)),
		     "stpdv_open_region");
		session->remote_address = opened.addr;
		session->remote_key = opened.rkey;
	}
}

static uint64_t clamp(uint64_t value, uint64_t most)
{
	return value > most ? most : value + !value;
}

void session_open(struct session *session, const char *server, const char *port)
{
	const struct options *options = &session->options;
	int entries;

	session->depth = clamp(MOST_COMPLETIONS / options->num_qps,
			       options->operation == LONG ? LONG_DEPTH : DEPTH);
	session->slots = options->checks ? clamp(MOST_CHECKED / options->size, session->depth) : 1;
	entries = (int)(session->depth * options->num_qps);
	session_connect(session, server, port);
	session->send_cq =
		must_have(ibv_create_cq(session->control->verbs, entries, NULL, NULL, 0), "a CQ");
	session->recv_cq =
		must_have(ibv_create_cq(session->control->verbs, entries, NULL, NULL, 0), "a CQ");
	session->lanes = connect_lanes(session, options->num_qps, session->depth);
	if (options->num_idle_qps)
		connect_idle_qps(session);
	share_memory(session);
}

void session_close(struct session *session)
{
	meet(session);
}
