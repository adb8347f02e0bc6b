/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STPD_DEVICE_GUID_H
#define STPD_DEVICE_GUID_H

#include <net/if.h>

#include "libstp/engine/base/base.h"

/* A locally administered EUI-64 that depends only on the machine and the network namespace. */
u64 node_guid(void);

u64 rail_guid(u64 node, const char netdev[IF_NAMESIZE]);

#endif
