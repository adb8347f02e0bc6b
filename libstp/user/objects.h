/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Creating and destroying the objects that handles name. The context's lock must be held. */
#ifndef STP_USER_OBJECTS_H
#define STP_USER_OBJECTS_H

#include "libstp/user/base/context.h"
#include "libstp/engine/verbs/qp.h"

/* `request` is the struct stp_*_request of that kind, or NULL for a PD. */
int stp_object_create(struct stp_context *context, enum stp_object_kind kind, const void *request,
		      struct stp_created *created);
int stp_object_destroy(struct stp_context *context, struct stp_object *object,
		       struct stp_event_counts *counts);

/* Destroys everything, regions and windows too. */
void stp_objects_clear(struct stp_context *context);

#endif
