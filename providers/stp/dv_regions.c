// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Persistent regions: a memory region over shared memory or a file, and a name for it. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dv.h"
#include "libstp/os/cancel.h"
#include "libstp/os/clock.h"
#include "mapped.h"
#include "region_memory.h"

#define CREATING "stpdv_create_region"

#define FIRST_PAUSE_USEC   20
#define LONGEST_PAUSE_USEC 1000

_Static_assert(STP_MAX_NAME == STPDV_MAX_REGION_NAME && STP_WC_FLUSH == (int)STPDV_WC_FLUSH,
	       "these are not translated");

struct stp_verbs_region {
	struct stpdv_region public;
	struct stp_region_memory memory;
	struct ibv_mr *mr;
	struct stp_list node; /* among the context's, under its keys_lock */
};

static bool import_name(struct stp_name *name, const char *text)
{
	name->length = text ? strnlen(text, STP_MAX_NAME + 1) : 0;
	if (!stp_name_is_valid(name) || strchr(text, '/') || !strcmp(text, ".") ||
	    !strcmp(text, "..")) {
		stp_explain(EINVAL, A_DIRECT_VERB,
			    "a region's name must be that of a file, of 1 to %d bytes",
			    STP_MAX_NAME);
		return false;
	}
	memcpy(name->text, text, name->length);
	return true;
}

static void back_off(unsigned int *microseconds)
{
	usleep(*microseconds);
	*microseconds = stp_min(2ULL * *microseconds, LONGEST_PAUSE_USEC);
}

static int publish(struct stp_verbs_region *region, struct ibv_pd *pd,
		   const struct stpdv_region_init_attr *attr, struct stp_direct_name_region *naming)
{
	const struct stp_region_memory *memory = &region->memory;
	/* Registering would otherwise dirty every page of the file. */
	u32 access = (attr->access & STP_ACCESS_REMOTE) | IBV_ACCESS_LOCAL_WRITE |
		     (memory->is_the_file ? IBV_ACCESS_ON_DEMAND : 0);
	int error;

	region->mr = ibv_reg_mr_iova2(pd, memory->bytes, memory->length, (uintptr_t)memory->bytes,
				      access);
	if (!region->mr)
		return errno;
	naming->key = region->mr->rkey;
	naming->memory = attr->flags & STPDV_REGION_NO_MAPPING ? -1 : memory->memory;
	naming->file = memory->file;
	error = DIRECT_COMMAND(pd->context, name_region, to_stp(pd, pd)->handle, naming);
	if (error)
		ibv_dereg_mr(region->mr);
	return stp_explained(CREATING, error);
}

static int create(struct stp_verbs_region *region, struct ibv_pd *pd,
		  const struct stpdv_region_init_attr *attr)
{
	struct stp_direct_name_region naming = {};
	struct stp_direct_query device = {};
	int error;

	if (attr->flags & ~STPDV_REGION_NO_MAPPING)
		return REFUSAL(EOPNOTSUPP, CREATING, "flags has unknown bits");
	if (!import_name(&naming.name, attr->name))
		return EINVAL;
	if (attr->length > PTRDIFF_MAX || (!attr->length && !attr->directory))
		return REFUSAL(EINVAL, CREATING,
			       "the length is vast, or 0 with no file to give it");
	if (attr->access & ~(STP_ACCESS_REMOTE | STP_ACCESS_LOCAL_WRITE))
		return REFUSAL(EINVAL, CREATING,
			       "access may have only local write and the remote rights");
	error = DIRECT_COMMAND(pd->context, query, 0, &device);
	if (error || !(device.caps & STP_CAP_PERSISTENT_REGIONS))
		return stp_explained(CREATING, error ? error : EOPNOTSUPP);
	error = stp_region_memory_open(&region->memory, attr, device.in_kernel);
	if (error)
		return stp_explained(CREATING, error);
	error = publish(region, pd, attr, &naming);
	if (error)
		stp_region_memory_close(&region->memory);
	return error;
}

struct stpdv_region *stpdv_create_region(struct ibv_pd *pd,
					 const struct stpdv_region_init_attr *theirs, size_t inlen)
{
	STP_NO_CANCEL;
	struct stp_verbs_context *context = to_stp(context, pd->context);
	struct stpdv_region_init_attr attr;
	struct stp_verbs_region *region;
	int error =
		stp_is_ours(pd->context) ? DV_IMPORT(&attr, theirs, inlen, flags, 0) : EOPNOTSUPP;

	if (error)
		return stp_refuse(NULL, error);
	region = calloc(1, sizeof(*region));
	if (!region)
		return stp_refuse(NULL, stp_explained(CREATING, ENOMEM));
	error = create(region, pd, &attr);
	if (error)
		return stp_refuse(region, error);
	region->public = (struct stpdv_region){ pd, region->memory.bytes, region->memory.length,
						region->mr->lkey, region->mr->rkey };
	pthread_mutex_lock(&context->keys_lock);
	stp_list_append(&context->regions, &region->node);
	pthread_mutex_unlock(&context->keys_lock);
	return &region->public;
}

int stpdv_close_region(struct stpdv_region *public)
{
	STP_NO_CANCEL;
	struct stp_verbs_region *region = to_stp(region, public);
	struct stp_verbs_context *context = to_stp(context, public->pd->context);
	struct stp_direct_unname_region unnaming = { .key = public->rkey };
	unsigned int pause = FIRST_PAUSE_USEC;
	int error;

	while ((error = DIRECT_COMMAND(&context->ibv, unname_region, to_stp(pd, public->pd)->handle,
				       &unnaming)) == EAGAIN)
		back_off(&pause);
	if (ibv_dereg_mr(region->mr))
		return EIO;
	if (unnaming.has_late_writer && stp_region_memory_detach(&region->memory))
		error = EIO;
	pthread_mutex_lock(&context->keys_lock);
	stp_list_remove(&region->node);
	pthread_mutex_unlock(&context->keys_lock);
	stp_region_memory_close(&region->memory);
	free(region);
	return stp_explained(__func__, error);
}

void stp_regions_close_all(struct stp_verbs_context *context)
{
	struct stp_verbs_region *region, *next;

	stp_mappings_free_all(context);
	stp_list_for_each_safe(region, next, &context->regions, node)
		stpdv_close_region(&region->public);
}

static int await_answer(struct stp_verbs_qp *qp, struct stp_direct_open_region *open,
			int timeout_ms)
{
	u64 deadline = timeout_ms < 0 ? STP_NEVER : stp_now() + timeout_ms * STP_MSEC;
	unsigned int pause = FIRST_PAUSE_USEC;

	for (open->is_first = true;; open->is_first = false) {
		int error = DIRECT_COMMAND(qp->ibv.context, open_region, qp->handle, open);

		if (error != EAGAIN && error != ENOTCONN)
			return error;
		if (stp_now() >= deadline)
			return error == EAGAIN ? ETIMEDOUT : EOPNOTSUPP;
		back_off(&pause);
	}
}

int stpdv_open_region(struct ibv_qp *ibv, const char *name, int timeout_ms,
		      struct stpdv_remote_region *theirs, size_t inlen)
{
	STP_NO_CANCEL;
	struct stp_verbs_qp *qp = to_stp(qp, ibv);
	struct stp_direct_open_region open = {};
	struct stpdv_remote_region region = {};
	int error = stp_is_ours(ibv->context) ? DV_EXPORT(theirs, inlen, &region, reserved)
					      : EOPNOTSUPP;
	bool is_mapped;

	if (error || !import_name(&open.name, name))
		return error ? error : EINVAL;
	while (__atomic_test_and_set(&qp->opening_lock, __ATOMIC_ACQUIRE))
		usleep(100);
	error = await_answer(qp, &open, timeout_ms);
	is_mapped = !error && stp_mappings_add(qp, &open);
	__atomic_clear(&qp->opening_lock, __ATOMIC_RELEASE);
	if (error)
		return stp_explained(__func__, error);
	region = (struct stpdv_remote_region){
		.addr = open.address,
		.length = open.length,
		.rkey = open.key,
		.access = open.access & STP_ACCESS_REMOTE,
		.flags = (is_mapped ? STPDV_REMOTE_MAPPED : 0) |
			 (open.access & STP_ACCESS_FLUSH_PERSISTENT ? STPDV_REMOTE_DURABLE : 0),
	};
	return DV_EXPORT(theirs, inlen, &region, reserved);
}
