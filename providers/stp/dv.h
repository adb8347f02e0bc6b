/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What all direct verbs share. Errors are positive. */
#ifndef STP_PROVIDER_DV_H
#define STP_PROVIDER_DV_H

#include "provider.h"
#include "stpdv.h"

#define A_DIRECT_VERB "a direct verb"

/* Every direct verb asks this before it takes an object for ours, and gives EOPNOTSUPP if not. */
static inline bool stp_is_ours(const struct ibv_context *context)
{
	if (stp_driver_owns(context->device))
		return true;
	stp_explain(EOPNOTSUPP, A_DIRECT_VERB, "%s is not an STP device", context->device->name);
	return false;
}

/* The size of a struct that ended with `field`, as when it was first released. */
#define STP_SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)NULL)->field))

/*
 * Copies a caller's struct, which begins with a 64-bit comp_mask and may be older or newer than
 * ours. Fields that it lacks become zero. EINVAL: it is shorter than `least`. EOPNOTSUPP: it has
 * a bit outside `known_mask`, or a tail that is not zero.
 */
int stp_dv_import(void *ours, size_t size, const void *theirs, size_t inlen, size_t least,
		  u64 known_mask);

/* Fills a caller's struct, and zeroes any tail. EINVAL: it is shorter than `least`. */
int stp_dv_export(void *theirs, size_t inlen, const void *ours, size_t size, size_t least);

/* These take the sizes from `*ours`, whose first release ended with the field `last`. */
#define DV_IMPORT(ours, theirs, inlen, last, known_mask)    \
	stp_dv_import(ours, sizeof(*(ours)), theirs, inlen, \
		      STP_SIZE_THROUGH(__typeof__(*(ours)), last), known_mask)
#define DV_EXPORT(theirs, inlen, ours, last)                \
	stp_dv_export(theirs, inlen, ours, sizeof(*(ours)), \
		      STP_SIZE_THROUGH(__typeof__(*(ours)), last))

/* Runs a command of libstp/engine/abi/direct.h on either host, and checks the type of its
 * arguments. */
#define DIRECT_COMMAND(context, name, object, arguments)       \
	COMMAND(context, direct, STP_DIRECT_ID(name), object,  \
		_Generic(arguments, struct stp_direct_##name * \
			 : (arguments)))

#endif
