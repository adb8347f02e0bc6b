// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Opening and closing, queries, and the commands that need no more than a handle. */
#include <endian.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libstp/os/clock.h"
#include "uverbs.h"

#define PORT_ACTIVE 4

/* The kernel destroys what is left when the command descriptor is closed. */
static void close_device(struct stp_device *device)
{
	struct stp_uverbs *uverbs = stp_uverbs_of(device);

	stp_uverbs_forget_objects(uverbs);
	tdestroy(uverbs->keys, free);
	munmap(uverbs, sizeof(*uverbs));
}

static int query(struct stp_device *device, struct stp_device_info *info)
{
	struct ib_uverbs_query_port in = { .port_num = STP_UVERBS_PORT };
	struct ib_uverbs_query_port_resp out = {};
	int error = STP_CALL(device, QUERY_PORT, .in = STP_BYTES(in), .out = STP_BYTES(out));

	*info = (struct stp_device_info){
		.node_guid = stp_uverbs_of(device)->node_guid,
		.active_mtu = 128U << out.active_mtu,
		.num_gids = out.gid_tbl_len,
		.bad_pkeys = out.bad_pkey_cntr,
		.bad_qkeys = out.qkey_viol_cntr,
		.port_is_active = out.state == PORT_ACTIVE,
		.strict = true,
	};
	return error;
}

static u64 read_clock(struct stp_device *device)
{
	(void)device;
	return stp_now();
}

static int prefetch(struct stp_device *device, stp_handle pd, const struct stp_sge *sge,
		    enum stp_advice advice)
{
	(void)device, (void)pd, (void)sge, (void)advice;
	return -EOPNOTSUPP;
}

static int arm_cq(struct stp_device *device, stp_handle cq, bool solicited_only)
{
	struct ib_uverbs_req_notify_cq in = { stp_uverbs_handle(cq), solicited_only };

	return STP_CALL(device, REQ_NOTIFY_CQ, .in = STP_BYTES(in));
}

static int arm_srq(struct stp_device *device, stp_handle srq, u32 limit)
{
	const u32 limit_only = 1 << 1;
	struct ib_uverbs_modify_srq in = { .srq_handle = stp_uverbs_handle(srq),
					   .attr_mask = limit_only,
					   .srq_limit = limit };

	return STP_CALL(device, MODIFY_SRQ, .in = STP_BYTES(in));
}

static int query_srq(struct stp_device *device, stp_handle srq, u32 *limit)
{
	struct ib_uverbs_query_srq in = { .srq_handle = stp_uverbs_handle(srq) };
	struct ib_uverbs_query_srq_resp out = {};
	int error = STP_CALL(device, QUERY_SRQ, .in = STP_BYTES(in), .out = STP_BYTES(out));

	*limit = out.srq_limit;
	return error;
}

/* The kernel makes its own progress. */
static void poll_device(struct stp_device *device)
{
	(void)device;
}

/* The kernel's files hold any number of events. */
static void event_read(struct stp_device *device, int fd)
{
	(void)device, (void)fd;
}

static const struct stp_device_ops kernel_ops = {
	.close = close_device,
	.query = query,
	.check_address = stp_uverbs_check_address,
	.read_clock = read_clock,
	.create_pd = stp_uverbs_create_pd,
	.create_cq = stp_uverbs_create_cq,
	.create_srq = stp_uverbs_create_srq,
	.create_qp = stp_uverbs_create_qp,
	.destroy = stp_uverbs_destroy,
	.register_region = stp_uverbs_register_region,
	.deregister_region = stp_uverbs_deregister_region,
	.check_whole = stp_uverbs_check_whole,
	.prefetch = prefetch,
	.create_window = stp_uverbs_create_window,
	.destroy_window = stp_uverbs_destroy_window,
	.resize_cq = stp_uverbs_resize_cq,
	.arm_cq = arm_cq,
	.arm_srq = arm_srq,
	.query_srq = query_srq,
	.modify_qp = stp_uverbs_modify_qp,
	.query_qp = stp_uverbs_query_qp,
	.attach = stp_uverbs_attach,
	.detach = stp_uverbs_detach,
	.direct = stp_uverbs_direct,
	.doorbell = stp_uverbs_doorbell,
	.poll = poll_device,
	.event_read = event_read,
};

static int get_context(struct stp_uverbs *uverbs)
{
	struct ib_uverbs_query_device question = {};
	struct ib_uverbs_query_device_resp answer = {};
	struct stp_device *device = &uverbs->device;
	int error = stp_uverbs_get_context(device);

	if (error)
		return error;
	error = STP_CALL(device, QUERY_DEVICE, .in = STP_BYTES(question), .out = STP_BYTES(answer));
	uverbs->node_guid = be64toh(answer.node_guid);
	if (error)
		close(device->async_fd);
	return error;
}

/* The kernel may count in `unmappings` until the last descriptor is closed, so no heap holds it. */
int stp_kernel_device_open(int command_fd, struct stp_device **device)
{
	struct stp_uverbs *uverbs = mmap(NULL, sizeof(*uverbs), PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int error;

	if (uverbs == MAP_FAILED)
		return -ENOMEM;
	uverbs->device.ops = &kernel_ops;
	/* It watches only the regions that it has been asked about. */
	uverbs->device.unmappings = 1;
	uverbs->fd = command_fd;
	pthread_mutex_init(&uverbs->lock, NULL);
	stp_list_init(&uverbs->objects);
	error = get_context(uverbs);
	if (error)
		munmap(uverbs, sizeof(*uverbs));
	else
		*device = &uverbs->device;
	return error;
}
