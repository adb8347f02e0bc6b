/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Gets the store of an stpd that has died from one of its contexts. */
#ifndef STPD_TAKEOVER_H
#define STPD_TAKEOVER_H

#include "libstp/engine/base/base.h"

/* Whether some context has such a store. */
bool takeover_is_due(u16 udp_port);

/* Serves no other request until the store has come, has gone, or is overdue. */
void takeover_await_store(u16 udp_port);

#endif
