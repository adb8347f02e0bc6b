// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The provider's entry: the table of verbs, and opening and closing the device. */
#include "provider.h"

#include <stdlib.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "libstp/control/settings.h"
#include "libstp/os/cancel.h"

/* The device ABI uses the numbers of verbs, so nothing is translated. */
#define SAME(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #ours " is not " #theirs)
SAME(STP_QP_UD, IBV_QPT_UD);
SAME(STP_QP_ERR, IBV_QPS_ERR);
SAME(STP_ACCESS_HUGETLB, IBV_ACCESS_HUGETLB);
SAME(STP_WR_SEND_INV, IBV_WR_SEND_WITH_INV);
SAME(STP_WR_ATOMIC_WRITE, IBV_WR_ATOMIC_WRITE);
SAME(STP_SEND_INLINE, IBV_SEND_INLINE);
SAME(STP_WC_RNR_RETRY_EXC_ERR, IBV_WC_RNR_RETRY_EXC_ERR);
SAME(STP_WC_ATOMIC_WRITE, IBV_WC_ATOMIC_WRITE);
SAME(STP_WC_RECV_WRITE_IMM, IBV_WC_RECV_RDMA_WITH_IMM);
SAME(STP_WC_WITH_INV, IBV_WC_WITH_INV);
SAME(STP_EVENT_GID_CHANGE, IBV_EVENT_GID_CHANGE);
SAME(STP_ATTR_DEST_QPN, IBV_QP_DEST_QPN);
SAME(STP_ADVICE_NO_FAULT, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT);
SAME(sizeof(struct stp_sge), sizeof(struct ibv_sge));

void *stp_refuse(void *object, int error)
{
	free(object);
	errno = error;
	return NULL;
}

void stp_await_acks(pthread_mutex_t *mutex, pthread_cond_t *cond, const uint32_t *acknowledged,
		    u32 count)
{
	STP_NO_CANCEL;

	pthread_mutex_lock(mutex);
	while ((s32)(*acknowledged - count) < 0)
		pthread_cond_wait(cond, mutex);
	pthread_mutex_unlock(mutex);
}

static int adopt_faults(struct stp_device *device)
{
	struct stp_settings settings;
	int error = stp_settings_read(&settings);

	if (error || !stp_faults_any(&settings.faults))
		return error;
	return device->ops->direct(device, STP_DIRECT_ID(set_faults), 0,
				   &(struct stp_direct_set_faults){ settings.faults });
}

static int open_context(struct ibv_context *ibv)
{
	struct stp_verbs_context *context = to_stp(context, ibv);
	int error;

	stp_bias_prepare();
	error = stp_kernel_device_open(ibv->cmd_fd, &context->device);
	if (error == -ENOTTY)
		error = stp_user_device_open(ibv->cmd_fd, stp_number_in(ibv->device->name),
					     &context->device);
	if (error)
		return stp_explained("ibv_open_device", -error);
	error = adopt_faults(context->device);
	if (error) {
		int async_fd = context->device->async_fd;

		context->device->ops->close(context->device);
		close(async_fd);
		return stp_explained("ibv_open_device", -error);
	}
	ibv->async_fd = context->device->async_fd;
	context->command_file = stp_file_id(ibv->cmd_fd);
	context->async_file = stp_file_id(ibv->async_fd);
	ibv->num_comp_vectors = get_nprocs();
	pthread_mutex_init(&context->mappers_lock, NULL);
	pthread_mutex_init(&context->keys_lock, NULL);
	stp_list_init(&context->mappers);
	stp_list_init(&context->regions);
	stp_relay_explanations(ibv);
	return 0;
}

static void stp_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	(void)event;
	device_of(context)->ops->event_read(device_of(context), context->async_fd);
	stp_relay_explanations(context);
}

static void stp_cq_event(struct ibv_cq *cq)
{
	device_of(cq->context)->ops->event_read(device_of(cq->context), cq->channel->fd);
}

/*
 * libibverbs closes these two, which the program may have closed and reused. The kernel's file for
 * events cannot be told from an eventfd, so it is given up along with the other.
 */
static void forget_lost_descriptors(struct stp_verbs_context *context)
{
	if (!stp_fd_is_file(context->ibv.cmd_fd, context->command_file))
		context->ibv.cmd_fd = -1;
	if (context->ibv.cmd_fd < 0 || !stp_fd_is_file(context->ibv.async_fd, context->async_file))
		context->ibv.async_fd = -1;
}

/*
 * A garbage collector may close a context before it destroys its objects, as pyverbs does.
 * libibverbs then still looks in the context for the verb, which must be there to refuse.
 */
static void leave_husk(struct stp_verbs_context *context)
{
	context->device = NULL;
	close(context->ibv.cmd_fd);
	close(context->ibv.async_fd);
	context->ibv.cmd_fd = -1;
	context->ibv.async_fd = -1;
}

static void free_context(struct ibv_context *context)
{
	STP_NO_CANCEL;

	stp_regions_close_all(to_stp(context, context));
	stp_relay_explanations(context);
	device_of(context)->ops->close(device_of(context));
	forget_lost_descriptors(to_stp(context, context));
	if (stp_load_acquire(&to_stp(context, context)->users))
		leave_husk(to_stp(context, context));
	else
		stp_driver_free_context(context);
}

#define VERB(mirror, distance, function)                              \
	{                                                             \
		mirror, distance, (stp_verb_function)(function), NULL \
	}
#define DIRECT(name)   VERB(STP_BASE_MIRROR(name), 0, stp_##name)
#define WRAPPED(name)  VERB(STP_BASE_MIRROR(_compat_##name), 0, stp_##name)
#define EXTENDED(name) VERB(STP_EXTENDED_MIRROR(name), 0, stp_##name)

/* libibverbs answers EOPNOTSUPP for every verb that is not here. */
static const struct stp_verb verbs[] = {
	DIRECT(alloc_mw),
	DIRECT(bind_mw),
	DIRECT(dealloc_mw),
	DIRECT(poll_cq),
	DIRECT(post_recv),
	DIRECT(post_send),
	DIRECT(post_srq_recv),
	DIRECT(req_notify_cq),
	WRAPPED(alloc_pd),
	WRAPPED(async_event),
	WRAPPED(attach_mcast),
	WRAPPED(cq_event),
	WRAPPED(create_ah),
	WRAPPED(create_cq),
	WRAPPED(create_qp),
	WRAPPED(create_srq),
	WRAPPED(dealloc_pd),
	WRAPPED(dereg_mr),
	WRAPPED(destroy_ah),
	WRAPPED(destroy_cq),
	WRAPPED(destroy_qp),
	WRAPPED(destroy_srq),
	WRAPPED(detach_mcast),
	WRAPPED(modify_qp),
	WRAPPED(modify_srq),
	WRAPPED(query_qp),
	WRAPPED(query_srq),
	WRAPPED(reg_mr),
	WRAPPED(rereg_mr),
	WRAPPED(resize_cq),
	EXTENDED(advise_mr),
	EXTENDED(alloc_dm),
	EXTENDED(alloc_null_mr),
	EXTENDED(alloc_parent_domain),
	EXTENDED(alloc_td),
	EXTENDED(create_counters),
	VERB(STP_EXTENDED_MIRROR(ibv_create_flow), 0, stp_create_flow),
	EXTENDED(create_qp_ex),
	EXTENDED(create_srq_ex),
	EXTENDED(create_wq),
	EXTENDED(dealloc_td),
	EXTENDED(open_xrcd),
	EXTENDED(query_device_ex),
	EXTENDED(query_rt_values),
	/* The library's table is in alphabetical order. */
	VERB(STP_BASE_MIRROR(_compat_create_cq), 1, stp_create_cq_ex),
	VERB(STP_EXTENDED_MIRROR(free_dm), -1, free_context),
	VERB(STP_EXTENDED_MIRROR(query_device_ex), 2, stp_query_port),
	VERB(STP_BASE_MIRROR(_compat_reg_mr), -1, stp_reg_dmabuf_mr),
	{ STP_BASE_MIRROR(_compat_query_qp), -1, (stp_verb_function)stp_query_port_speed,
	  "ibv_query_port_speed" },
};

__attribute__((constructor)) static void register_provider(void)
{
	static const struct stp_driver driver = {
		.verbs = verbs,
		.num_verbs = STP_ARRAY_SIZE(verbs),
		.context_size = sizeof(struct stp_verbs_context),
		.open = open_context,
	};

	stp_driver_register(&driver);
}
