// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The commands for persistent regions. A file-backed one is a shared mapping of its file. */
#include <stdlib.h>

#include "direct.h"
#include "libstp/engine/extensions/regions/named.h"
#include "libstp/user/shm/shares.h"
#include "libstp/os/private_fds.h"
#include "syncer.h"

struct named_region {
	struct stp_named named;
	struct stp_syncer syncer;
	int memory;
};

static struct named_region *region_of(struct stp_named *named)
{
	return stp_container_of(named, struct named_region, named);
}

static bool begin_sync(struct stp_named *named, const struct stp_sync *sync)
{
	return stp_syncer_submit(&region_of(named)->syncer, sync);
}

static u32 share(struct stp_named *named, const struct stp_qp *qp, u32 access)
{
	int memory = region_of(named)->memory;

	return memory < 0 ? 0 : stp_share_issue(qp, named->entry->key, access, memory);
}

static const struct stp_named_ops named_ops = { begin_sync, share };

static void free_region(struct named_region *region)
{
	stp_private_fd_close(&region->memory);
	free(region);
}

static int add(struct stp_context *context, struct stp_pd *pd,
	       const struct stp_direct_name_region *request)
{
	struct named_region *region = calloc(1, sizeof(*region));
	int error;

	if (!region)
		return -ENOMEM;
	region->named.ops = &named_ops;
	region->named.is_durable = request->file >= 0;
	region->memory = -1;
	error = request->memory < 0 ? 0 : stp_private_fd_copy(&region->memory, request->memory);
	if (!error)
		error = stp_named_add(pd, request->key, &request->name, &region->named);
	if (!error && region->named.is_durable) {
		error = stp_syncer_init(&region->syncer, context, &region->named, request->file);
		if (error)
			stp_named_remove(&region->named);
	}
	if (error)
		free_region(region);
	return error;
}

int stp_user_name_region(struct stp_context *context, struct stp_object *object,
			 struct stp_direct_name_region *arguments)
{
	STP_RETURN_LOCKED(context, add(context, object->pd, arguments));
}

static int withdraw(struct stp_context *context, const struct stp_pd *pd,
		    struct stp_direct_unname_region *arguments, struct stp_named **named)
{
	*named = stp_named_with_key(pd, arguments->key);
	if (!*named)
		return -EINVAL;
	if (!stp_named_drain(*named))
		return -EAGAIN;
	stp_named_remove(*named);
	arguments->has_late_writer = stp_shares_forfeit(&context->shm, arguments->key);
	return 0;
}

static int withdraw_locked(struct stp_context *context, const struct stp_pd *pd,
			   struct stp_direct_unname_region *arguments, struct stp_named **named)
{
	STP_RETURN_LOCKED(context, withdraw(context, pd, arguments, named));
}

int stp_user_unname_region(struct stp_context *context, struct stp_object *object,
			   struct stp_direct_unname_region *arguments)
{
	struct stp_named *named;
	int error = withdraw_locked(context, object->pd, arguments, &named);

	if (error)
		return error;
	if (named->is_durable)
		error = stp_syncer_stop(&region_of(named)->syncer);
	free_region(region_of(named));
	return error;
}

int stp_user_map_region(struct stp_context *context, struct stp_object *object,
			struct stp_direct_map_region *arguments)
{
	STP_RETURN_LOCKED(context, stp_share_take(&context->shm, object->qp, arguments));
}
