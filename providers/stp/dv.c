// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The direct verbs of the device itself, and the rules of extensible structs. */
#include "dv.h"

#include <string.h>

_Static_assert((int)STP_CAP_PERSISTENT_REGIONS == (int)STPDV_CAP_PERSISTENT_REGIONS &&
		       (int)STP_CAP_LONG_TRANSFERS == (int)STPDV_CAP_LONG_TRANSFERS &&
		       (int)STP_CAP_DIRECTED_PLACEMENT == (int)STPDV_CAP_DIRECTED_PLACEMENT,
	       "capabilities are not translated");

static int check_size(const void *theirs, size_t inlen, size_t least)
{
	if (!theirs || inlen < least)
		return REFUSAL(EINVAL, A_DIRECT_VERB,
			       "it needs a struct, with an inlen of at least %zu", least);
	return 0;
}

int stp_dv_import(void *ours, size_t size, const void *theirs, size_t inlen, size_t least,
		  u64 known_mask)
{
	const u8 *bytes = theirs;
	u64 comp_mask;

	if (check_size(theirs, inlen, least))
		return EINVAL;
	for (size_t i = size; i < inlen; i++)
		if (bytes[i])
			return REFUSAL(
				EOPNOTSUPP, A_DIRECT_VERB,
				"byte %zu of the struct is set, and this version knows only %zu", i,
				size);
	memset(ours, 0, size);
	memcpy(ours, theirs, stp_min(size, inlen));
	memcpy(&comp_mask, ours, sizeof(comp_mask));
	if (comp_mask & ~known_mask)
		return REFUSAL(EOPNOTSUPP, A_DIRECT_VERB, "bits 0x%llx of comp_mask are unknown",
			       STP_LLU(comp_mask & ~known_mask));
	return 0;
}

int stp_dv_export(void *theirs, size_t inlen, const void *ours, size_t size, size_t least)
{
	if (check_size(theirs, inlen, least))
		return EINVAL;
	memset(theirs, 0, inlen);
	memcpy(theirs, ours, stp_min(size, inlen));
	return 0;
}

bool stpdv_is_supported(struct ibv_device *device)
{
	return stp_driver_owns(device);
}

int stpdv_query_device(struct ibv_context *context, struct stpdv_device_attr *attr, size_t inlen)
{
	struct stp_direct_query device = {};
	struct stpdv_device_attr all;
	int error = stp_is_ours(context)
			    ? stp_explained(__func__, DIRECT_COMMAND(context, query, 0, &device))
			    : EOPNOTSUPP;

	if (error)
		return error;
	all = (struct stpdv_device_attr){
		.caps = device.caps,
		.host = device.in_kernel ? STPDV_HOST_KERNEL : STPDV_HOST_USER,
	};
	return DV_EXPORT(attr, inlen, &all, reserved);
}
