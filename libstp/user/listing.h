/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeps the tables of libstp/control/resources.h. The context's lock must be held. */
#ifndef STP_USER_LISTING_H
#define STP_USER_LISTING_H

#include "libstp/user/base/context.h"

/* `request` is the one that made the object. */
void stp_listing_add(struct stp_context *context, struct stp_object *object, const void *request);
void stp_listing_remove(struct stp_context *context, const struct stp_object *object);

/* Follows a change to a CQ's size or a QP's attributes. */
void stp_listing_update(struct stp_context *context, const struct stp_object *object);

/* With no PD, the region has gone. */
void stp_listing_set_region(struct stp_context *context, u32 key, const struct stp_object *pd);

#endif
