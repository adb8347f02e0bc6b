// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the device forgives, and refuses in strict mode as a card would. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "../scenario.h"

#define LOCKABLE (64 * KIB)

static void try_region(struct endpoint *self, void *start, size_t length, unsigned int access,
		       int error)
{
	struct ibv_mr *mr = ibv_reg_mr(self->pd, start, length, access);

	check_equal(mr ? ibv_dereg_mr(mr) : errno, error);
}

static void try_memlock_limit(struct endpoint *self, bool strict)
{
	uint8_t *area = mmap(NULL, 2 * LOCKABLE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *mr;

	check(area != MAP_FAILED &&
	      !setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ LOCKABLE, LOCKABLE }));
	try_region(self, area, 0, 0, strict ? EINVAL : 0);
	try_region(self, area, LOCKABLE, 0, 0);
	try_region(self, area + 1, LOCKABLE, 0, strict ? ENOMEM : 0);
	try_region(self, area, 2 * LOCKABLE, IBV_ACCESS_ON_DEMAND,
		   self->pins_memory ? EOPNOTSUPP : 0);

	mr = ibv_reg_mr(self->pd, area, LOCKABLE, 0);
	check(mr);
	try_region(self, area, 1, 0, strict ? ENOMEM : 0);
	if (self->pins_memory) {
		check_refused(ibv_create_cq(self->context, 1, NULL, NULL, 0), ENOMEM);
	} else {
		check_ok(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, area, 1, 0));
		try_region(self, area, 1, 0, 0);
	}
	check_ok(ibv_dereg_mr(mr));
	try_region(self, area, LOCKABLE, 0, 0);
	check(!munmap(area, 2 * LOCKABLE));
}

static void try_address_with_no_gid(struct endpoint *self, bool strict)
{
	struct ibv_ah *ah =
		ibv_create_ah(self->pd, &(struct ibv_ah_attr){ .port_num = PORT_NUMBER });

	check_equal(ah ? ibv_destroy_ah(ah) : errno, strict ? EINVAL : 0);
}

static void try_read_with_no_allowance(struct endpoint *self, bool strict)
{
	struct lane lane = lane_open(self, 1, &(struct connection_options){ .no_reads = true });

	if (self->initiator)
		lane_run(&lane, IBV_WR_RDMA_READ, 1,
			 strict ? IBV_WC_LOC_QP_OP_ERR : IBV_WC_SUCCESS);
	lane_close(&lane);
}

static void try_mtu_beyond_the_port(struct endpoint *self, bool strict)
{
	struct connection *connection =
		connection_create(self, &(struct connection_options){ .type = IBV_QPT_UC });
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = PORT_NUMBER,
		.path_mtu = self->mtu + 1,
		.dest_qp_num = connection->qp->qp_num,
		.ah_attr = path_to(self, endpoint_gid(self)),
	};

	check_ok(ibv_modify_qp(connection->qp, &attr,
			       IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				       IBV_QP_ACCESS_FLAGS));
	attr.qp_state = IBV_QPS_RTR;
	check_equal(ibv_modify_qp(connection->qp, &attr,
				  IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
					  IBV_QP_RQ_PSN),
		    strict ? EINVAL : 0);
	connection_close(connection);
}

static void try_liberties(struct endpoint *self, bool strict)
{
	try_address_with_no_gid(self, strict);
	try_read_with_no_allowance(self, strict);
	try_mtu_beyond_the_port(self, strict);
	try_memlock_limit(self, strict);
}

SCENARIO(driven, liberties_forgiven)
{
	try_liberties(self, false);
}

SCENARIO(driven, liberties_refused)
{
	try_liberties(self, true);
}
