// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Regions and windows. The provider names them by key, and uverbs by handle. */
#include <search.h>
#include <stdlib.h>

#include "uverbs.h"

#define CHANGE_EVERYTHING 7 /* the translation, the PD and the rights */

struct known_key {
	u32 key;
	u32 handle;
};

static int compare(const void *a, const void *b)
{
	u32 first = ((const struct known_key *)a)->key, second = ((const struct known_key *)b)->key;

	return (first > second) - (first < second);
}

/* The commands for a region and a window have one layout. */
static int release(struct stp_device *device, u32 command, u32 handle)
{
	struct stp_call call = { command, .in = STP_BYTES(handle) };

	return stp_unless_removed(stp_uverbs_call(device, &call));
}

static int remember(struct stp_device *device, struct known_key made, u32 undo_command, u32 *key)
{
	struct stp_uverbs *uverbs = stp_uverbs_of(device);
	struct known_key *entry = malloc(sizeof(*entry));
	bool is_kept = false;

	if (entry) {
		*entry = made;
		pthread_mutex_lock(&uverbs->lock);
		is_kept = tsearch(entry, &uverbs->keys, compare);
		pthread_mutex_unlock(&uverbs->lock);
	}
	if (is_kept) {
		*key = made.key;
		return 0;
	}
	free(entry);
	release(device, undo_command, made.handle);
	return -ENOMEM;
}

static struct known_key *find(struct stp_device *device, u32 key)
{
	struct stp_uverbs *uverbs = stp_uverbs_of(device);
	struct known_key **node, *entry;

	pthread_mutex_lock(&uverbs->lock);
	node = tfind(&(struct known_key){ .key = key }, &uverbs->keys, compare);
	entry = node ? *node : NULL;
	pthread_mutex_unlock(&uverbs->lock);
	return entry;
}

/* The lock is held throughout, or another thread might be given the key while we still know it. */
static int destroy(struct stp_device *device, u32 command, u32 key)
{
	struct stp_uverbs *uverbs = stp_uverbs_of(device);
	struct known_key *entry = find(device, key);
	int error;

	if (!entry)
		return -EINVAL;
	pthread_mutex_lock(&uverbs->lock);
	error = release(device, command, entry->handle);
	if (!error) {
		tdelete(entry, &uverbs->keys, compare);
		free(entry);
	}
	pthread_mutex_unlock(&uverbs->lock);
	return error;
}

static int reregister(struct stp_device *device, const struct ib_uverbs_reg_mr *region,
		      struct stp_register_command ours, const struct known_key *entry)
{
	struct ib_uverbs_rereg_mr_resp out;
	struct ib_uverbs_rereg_mr in = {
		.mr_handle = entry->handle,
		.flags = CHANGE_EVERYTHING,
		.start = region->start,
		.length = region->length,
		.hca_va = region->hca_va,
		.pd_handle = region->pd_handle,
		.access_flags = region->access_flags,
	};

	return STP_CALL(device, REREG_MR, .in = STP_BYTES(in), .out = STP_BYTES(out),
			.driver_in = STP_BYTES(ours));
}

int stp_uverbs_register_region(struct stp_device *device, stp_handle pd,
			       const struct stp_region *region, u32 *key)
{
	struct ib_uverbs_reg_mr in = { .start = region->address,
				       .length = region->length,
				       .hca_va = region->address,
				       .pd_handle = stp_uverbs_handle(pd),
				       .access_flags = region->access };
	struct stp_register_command ours = { region->iova };
	struct ib_uverbs_reg_mr_resp out = {};
	int error;

	/* Some kernels would say EINVAL. */
	if (region->access & STP_ACCESS_ON_DEMAND)
		return -EOPNOTSUPP;
	if (*key) {
		const struct known_key *entry = find(device, *key);

		return entry ? reregister(device, &in, ours, entry) : -EINVAL;
	}
	error = STP_CALL(device, REG_MR, .in = STP_BYTES(in), .out = STP_BYTES(out),
			 .driver_in = STP_BYTES(ours));
	if (error)
		return error;
	return remember(device, (struct known_key){ out.lkey, out.mr_handle },
			IB_USER_VERBS_CMD_DEREG_MR, key);
}

int stp_uverbs_deregister_region(struct stp_device *device, u32 key)
{
	return destroy(device, IB_USER_VERBS_CMD_DEREG_MR, key);
}

int stp_uverbs_check_whole(struct stp_device *device, u32 key)
{
	const struct known_key *entry = find(device, key);

	return entry ? stp_uverbs_watch(device, entry->handle) : -EINVAL;
}

int stp_uverbs_create_window(struct stp_device *device, stp_handle pd, u32 type, u32 *key)
{
	struct ib_uverbs_alloc_mw in = { .pd_handle = stp_uverbs_handle(pd),
					 .mw_type = stp_min(type, UINT8_MAX) };
	struct ib_uverbs_alloc_mw_resp out = {};
	int error = STP_CALL(device, ALLOC_MW, .in = STP_BYTES(in), .out = STP_BYTES(out));

	if (error)
		return error;
	return remember(device, (struct known_key){ out.rkey, out.mw_handle },
			IB_USER_VERBS_CMD_DEALLOC_MW, key);
}

int stp_uverbs_destroy_window(struct stp_device *device, u32 key)
{
	return destroy(device, IB_USER_VERBS_CMD_DEALLOC_MW, key);
}
