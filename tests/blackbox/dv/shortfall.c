// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A limit on the size of files, under which SIGXFSZ would end a scenario. */
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "region.h"

#define LIMIT (64 * KIB)

static void limit_files(rlim_t size)
{
	struct rlimit limit;

	check_ok(getrlimit(RLIMIT_FSIZE, &limit));
	limit.rlim_cur = size;
	check_ok(setrlimit(RLIMIT_FSIZE, &limit));
}

SCENARIO(file_limit, a_region_beyond_the_limit_is_refused)
{
	struct stpdv_region_init_attr attr = { .name = "limited", .length = LIMIT };
	struct share share = share_open(self, attr);

	limit_files(LIMIT);
	attr = (struct stpdv_region_init_attr){ .name = "beyond", .length = LIMIT + 1 };
	if (share.own) {
		check_refused(region_create(self->pd, attr), EFBIG);
		attr.directory = ".";
		check_refused(region_create(self->pd, attr), EFBIG);
		check(access(attr.name, F_OK));
	}
	share_close(&share);

	attr = (struct stpdv_region_init_attr){ .name = "within",
						.directory = ".",
						.length = LIMIT };
	share = share_open(self, attr);
	if (self->initiator) {
		share_post(&share, IBV_WR_RDMA_WRITE, 0, LIMIT);
		share_post_flush(&share, (struct stpdv_flush_wr){});
		expect_all_sends(share.connection, IBV_WC_SUCCESS);
	}
	share_close(&share);
}

SCENARIO(file_limit, qps_beyond_the_limit_are_refused)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1 } };
	struct ibv_context *context;
	struct ibv_qp *qp, *last = NULL;
	struct ibv_pd *pd;

	limit_files(LIMIT);
	context = ibv_open_device(self->context->device);
	check(context);
	pd = ibv_alloc_pd(context);
	init.send_cq = init.recv_cq = ibv_create_cq(context, 1, NULL, NULL, 0);
	check(pd && init.send_cq);
	while ((qp = ibv_create_qp(pd, &init)))
		last = qp;
	check_equal(errno, EFBIG);
	check(last);
	check_ok(ibv_destroy_qp(last));
	check(ibv_create_qp(pd, &init));
	check_ok(ibv_close_device(context));
}

/* Under no room at all, a refusal to open the device is always put into words. */
SCENARIO(file_limit, a_message_that_cannot_be_written_raises_no_signal)
{
	int saved = dup(STDERR_FILENO), ends[2];
	sigset_t blocked;

	/* The audit would print a line of its own. */
	unsetenv("STP_LOG");
	check(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
	check_ok(pipe(ends));
	close(ends[0]);
	limit_files(0);
	check(!ibv_open_device(self->context->device));
	dup2(ends[1], STDERR_FILENO);
	check(!ibv_open_device(self->context->device));
	dup2(saved, STDERR_FILENO);
	limit_files(LIMIT);
	check_ok(sigprocmask(SIG_SETMASK, NULL, &blocked));
	check(!sigismember(&blocked, SIGXFSZ) && !sigismember(&blocked, SIGPIPE));
}
