// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What one user of the kernel device does must not stop another, or its administrator. */
#include <rdma/ib_user_verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "region.h"

#define LARGEST_CQ	  (1 << 20)
#define SILENT_HOSTS	  16
#define FIRST_SILENT_HOST 100
#define DATAGRAM	  (4 * KIB)
#define DATAGRAMS_TO_EACH 384
#define PAST_A_BUDGET	  1280

/* The harness throttles the initiator's memory, and lets the target go on once that has bitten. */
SCENARIO(driven, a_command_waits_for_memory)
{
	struct ibv_cq *cq;

	pause_for_harness("");
	if (self->initiator) {
		cq = ibv_create_cq(self->context, LARGEST_CQ, NULL, NULL, 0);
		check(cq);
		check_ok(ibv_destroy_cq(cq));
	} else {
		check_device_works(self);
	}
	puts("done");
	barrier(self);
}

static void send_datagrams(struct connection *sender, struct ibv_ah *ah, struct ibv_sge sge,
			   int count)
{
	for (int i = 1; i <= count; i++) {
		post_request(sender, &(struct ibv_send_wr){ .opcode = IBV_WR_SEND,
							    .sg_list = &sge,
							    .num_sge = 1,
							    .wr.ud = { ah, 2, QKEY } });
		if (i % (QUEUE_DEPTH / 2) == 0)
			expect_all_sends(sender, IBV_WC_SUCCESS);
	}
	expect_all_sends(sender, IBV_WC_SUCCESS);
}

/* Their Ethernet addresses are known at least until the pause. */
static void flood_silent_hosts(struct endpoint *self, struct ibv_sge sge)
{
	struct connection *sender =
		connection_loop(self, &(struct connection_options){ .type = IBV_QPT_UD });
	struct ibv_ah_attr path = path_to(self, endpoint_gid(self));
	struct ibv_ah *hosts[SILENT_HOSTS];

	for (int i = 0; i < SILENT_HOSTS; i++) {
		path.grh.dgid.raw[15] = FIRST_SILENT_HOST + i;
		hosts[i] = ibv_create_ah(self->pd, &path);
		check(hosts[i]);
	}
	pause_for_harness("");
	for (int i = 0; i < SILENT_HOSTS; i++) {
		send_datagrams(sender, hosts[i], sge, i ? DATAGRAMS_TO_EACH : PAST_A_BUDGET);
		check_ok(ibv_destroy_ah(hosts[i]));
	}
	connection_close(sender);
}

SCENARIO(driven, datagrams_wait_for_silent_hosts)
{
	struct lane lane = lane_open(self, LONG_MESSAGE, NULL);

	if (self->initiator) {
		flood_silent_hosts(self, lane_sge(&lane, DATAGRAM));
		lane_run(&lane, IBV_WR_SEND, LONG_MESSAGE, IBV_WC_SUCCESS);
	} else {
		lane_offer(&lane, LONG_MESSAGE);
	}
	barrier(self);
	if (!self->initiator)
		lane_expect(&lane, LONG_MESSAGE);
	lane_close(&lane);
}

/* Puts the last page of the process's only ring where the provider will not unmap it. */
static void *move_last_page(void)
{
	size_t size = getpagesize();
	void *place = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	FILE *maps = fopen("/proc/self/maps", "re");
	uintptr_t end = 0;
	char line[512];

	check(maps && place != MAP_FAILED);
	while (fgets(line, sizeof(line), maps))
		if (strstr(line, "/infiniband/uverbs"))
			end = strtoull(strchr(line, '-') + 1, NULL, 16);
	fclose(maps);
	check(mremap((void *)(end - size), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, place) ==
	      place);
	check(mmap((void *)(end - size), size, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS,
		   -1, 0) != MAP_FAILED);
	return place;
}

static bool has_page(const void *address)
{
	int ends[2];
	bool is_there;

	check_ok(pipe(ends));
	is_there = write(ends[1], address, 1) == 1;
	close(ends[0]);
	close(ends[1]);
	return is_there;
}

/* Its pages would be held with no charge against the memlock limit. */
SCENARIO(driven, a_ring_goes_with_its_queue)
{
	for (int resizes = 0; resizes <= 1; resizes++) {
		struct ibv_cq *cq = ibv_create_cq(self->context, 1024, NULL, NULL, 0);
		void *page;

		check(cq);
		page = move_last_page();
		check(has_page(page));
		check_ok(resizes ? ibv_resize_cq(cq, 2048) : ibv_destroy_cq(cq));
		check(!has_page(page));
		check_ok(munmap(page, getpagesize()));
		if (resizes)
			check_ok(ibv_destroy_cq(cq));
	}
}

/* Goes round the provider. A command that has an answer starts with the place for it. */
static int command_kernel(struct endpoint *self, uint32_t command, const void *body, size_t size,
			  void *answer, size_t answer_size)
{
	struct {
		struct ib_uverbs_cmd_hdr header;
		uint64_t body[16];
	} request = { { command, (sizeof(request.header) + size) / 4, answer_size / 4 }, {} };

	memcpy(request.body, body, size);
	if (answer)
		request.body[0] = (uintptr_t)answer;
	return write(self->context->cmd_fd, &request, sizeof(request.header) + size) < 0 ? errno
											 : 0;
}

#define ASK(name, question, answer)                                                              \
	command_kernel(self, IB_USER_VERBS_CMD_##name, &(question), sizeof(question), &(answer), \
		       sizeof(answer))

SCENARIO(driven, each_context_has_max_ah_in_the_kernel)
{
	struct ibv_ah_attr path = path_to(self, endpoint_gid(self));
	struct ib_uverbs_create_ah create = {
		.attr = { .grh.sgid_index = path.grh.sgid_index, .is_global = 1, .port_num = 1 }
	};
	struct ib_uverbs_query_device query = {};
	struct ib_uverbs_query_device_resp limits = {};
	struct ib_uverbs_alloc_pd allocate = {};
	struct ib_uverbs_alloc_pd_resp pd = {};
	struct ib_uverbs_create_ah_resp ah = {};
	struct ib_uverbs_destroy_ah destroy;

	check_ok(ASK(QUERY_DEVICE, query, limits));
	check_ok(ASK(ALLOC_PD, allocate, pd));
	create.pd_handle = pd.pd_handle;
	memcpy(create.attr.grh.dgid, &path.grh.dgid, sizeof(path.grh.dgid));
	check(limits.max_ah);
	for (uint32_t i = 0; i < limits.max_ah; i++)
		check_ok(ASK(CREATE_AH, create, ah));
	destroy.ah_handle = ah.ah_handle;
	barrier(self);
	check(ASK(CREATE_AH, create, ah) == ENOMEM);
	check_ok(command_kernel(self, IB_USER_VERBS_CMD_DESTROY_AH, &destroy, sizeof(destroy), NULL,
				0));
	check_ok(ASK(CREATE_AH, create, ah));
}

/* The harness kills both. */
SCENARIO(driven, regions_have_changes_to_save)
{
	const char *name = self->initiator ? "initiator" : "target";
	struct stpdv_region *region =
		region_create(self->pd, (struct stpdv_region_init_attr){ .name = name,
									 .directory = "frozen",
									 .length = 4 * KIB,
									 .access = EVERY_RIGHT });

	check(region);
	snprintf(region->addr, region->length, "saved");
	pause_for_harness("");
	fail("it should have been killed");
}
