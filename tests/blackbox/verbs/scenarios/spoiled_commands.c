// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A process that writes the kernel device commands of its own, each a good one with a few flaws. */
#include <fcntl.h>
#include <rdma/ib_user_verbs.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../lib/hostility.h"
#include "../scenario.h"

#define COMMANDS     1500
#define DRIVER_WORDS 2

enum kind {
	PD,
	CQ,
	SRQ,
	QP,
	MR,
	MW,
	NOTHING,
};

static int command_fd, random_fd;
static uint64_t latest_ring;
static uint32_t latest[NOTHING + 1]; /* handle of each kind */
static unsigned int accepted, refused;
static uint8_t area[64 * KIB];

static void issue(uint32_t command, const void *body, size_t size, bool answers, enum kind made)
{
	uint32_t answer[256] = {};
	struct {
		struct ib_uverbs_cmd_hdr header;
		uint32_t words[64];
	} request = { { command, (sizeof(request.header) + size) / 4 + DRIVER_WORDS,
			answers ? sizeof(answer) / 4 : 0 },
		      {} };
	/* Those that answer start with the place for it, which has to stay ours. */
	size_t kept = answers ? 2 : 0;

	memcpy(request.words, body, size);
	for (int flaws = random_below(3); flaws; flaws--)
		spoil_word(&request.words[kept + random_below(size / 4 + DRIVER_WORDS - kept)]);
	if (answers)
		memcpy(request.words, &(uint64_t){ (uintptr_t)answer }, sizeof(uint64_t));
	if (!random_below(16))
		request.header.in_words -= 1 + random_below(3);
	if (!random_below(16))
		request.header.out_words = random_below(16);
	if (write(command_fd, &request, request.header.in_words * sizeof(uint32_t)) < 0) {
		refused++;
		return;
	}
	accepted++;
	latest[made] = answer[0];
	if (made == CQ)
		memcpy(&latest_ring, (uint8_t *)answer + sizeof(struct ib_uverbs_create_cq_resp),
		       sizeof(latest_ring));
}

#define ISSUE(COMMAND, type, answers, made, ...)                                      \
	issue(IB_USER_VERBS_CMD_##COMMAND, &(struct ib_uverbs_##type){ __VA_ARGS__ }, \
	      sizeof(struct ib_uverbs_##type), answers, made)
#define CREATE(COMMAND, type, made, ...) ISSUE(COMMAND, type, true, made, __VA_ARGS__)
#define ASK(COMMAND, type, ...)		 ISSUE(COMMAND, type, true, NOTHING, __VA_ARGS__)
#define TELL(COMMAND, type, ...)	 ISSUE(COMMAND, type, false, NOTHING, __VA_ARGS__)

static void create_some(void)
{
	const uintptr_t start = (uintptr_t)area;

	CREATE(ALLOC_PD, alloc_pd, PD);
	CREATE(CREATE_CQ, create_cq, CQ, .cqe = 4, .comp_channel = -1);
	CREATE(CREATE_SRQ, create_srq, SRQ, .pd_handle = latest[PD], .max_wr = 4, .max_sge = 1);
	CREATE(CREATE_QP, create_qp, QP, .pd_handle = latest[PD], .send_cq_handle = latest[CQ],
	       .recv_cq_handle = latest[CQ], .srq_handle = latest[SRQ], .is_srq = random_below(2),
	       .max_send_wr = 4, .max_recv_wr = 4, .max_send_sge = 1, .max_recv_sge = 1,
	       .qp_type = IBV_QPT_RC + random_below(3));
	CREATE(REG_MR, reg_mr, MR, .start = start, .length = sizeof(area), .hca_va = start,
	       .pd_handle = latest[PD], .access_flags = LANE_ACCESS);
	CREATE(ALLOC_MW, alloc_mw, MW, .pd_handle = latest[PD], .mw_type = 1 + random_below(2));
}

/* Posting and polling by command are for the kernel's own clients, and must not reach a ring. */
static void use_some(void)
{
	const uintptr_t start = (uintptr_t)area;
	const uint32_t init_mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				   (random_below(2) ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);

	TELL(MODIFY_QP, modify_qp, .qp_handle = latest[QP], .attr_mask = init_mask,
	     .qp_state = IBV_QPS_INIT, .port_num = PORT_NUMBER);
	ASK(QUERY_QP, query_qp, .qp_handle = latest[QP]);
	ASK(POST_SEND, post_send, .qp_handle = latest[QP],
	    .wqe_size = sizeof(struct ib_uverbs_send_wr));
	ASK(POST_RECV, post_recv, .qp_handle = latest[QP],
	    .wqe_size = sizeof(struct ib_uverbs_recv_wr));
	ASK(POST_SRQ_RECV, post_srq_recv, .srq_handle = latest[SRQ],
	    .wqe_size = sizeof(struct ib_uverbs_recv_wr));
	ASK(POLL_CQ, poll_cq, .cq_handle = latest[CQ], .ne = 1);
	TELL(REQ_NOTIFY_CQ, req_notify_cq, .cq_handle = latest[CQ]);
	ASK(RESIZE_CQ, resize_cq, .cq_handle = latest[CQ], .cqe = 100);
	TELL(MODIFY_SRQ, modify_srq, .srq_handle = latest[SRQ], .attr_mask = IBV_SRQ_LIMIT,
	     .srq_limit = 1);
	ASK(REREG_MR, rereg_mr, .mr_handle = latest[MR], .start = start, .length = 100,
	    .flags = IBV_REREG_MR_FLAGS_SUPPORTED, .hca_va = start, .pd_handle = latest[PD]);
	TELL(ATTACH_MCAST, attach_mcast, .gid = { 0xff, 0x12, [15] = random_below(4) },
	     .qp_handle = latest[QP]);
}

/* The mapping outlives its object, and is then written to if it still has pages. */
static void map_and_destroy_some(void)
{
	size_t length = (size_t)(1 + random_below(2)) * getpagesize();
	void *ring = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, command_fd,
			  (off_t)latest_ring + (off_t)!random_below(4) * getpagesize());

	ASK(DESTROY_QP, destroy_qp, .qp_handle = latest[QP]);
	ASK(DESTROY_SRQ, destroy_srq, .srq_handle = latest[SRQ]);
	ASK(DESTROY_CQ, destroy_cq, .cq_handle = latest[CQ]);
	TELL(DEALLOC_MW, dealloc_mw, .mw_handle = latest[MW]);
	TELL(DEREG_MR, dereg_mr, .mr_handle = latest[MR]);
	TELL(DEALLOC_PD, dealloc_pd, .pd_handle = latest[PD]);
	if (ring != MAP_FAILED) {
		check(read(random_fd, ring, length) > 0 || errno == EFAULT);
		check(!munmap(ring, length));
	}
}

static void spoil_commands(struct endpoint *self)
{
	check_ok(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 32 * MIB, 32 * MIB }));
	endpoint_open_device(self);
	command_fd = self->context->cmd_fd;
	random_fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
	while (accepted + refused < COMMANDS) {
		create_some();
		use_some();
		map_and_destroy_some();
	}
	printf("%u accepted, %u refused\n", accepted, refused);
	check(accepted > COMMANDS / 5 && refused > COMMANDS / 5);
}

SCENARIO(hostile, spoiled_commands)
{
	run_beside_bystander(self, spoil_commands);
}
