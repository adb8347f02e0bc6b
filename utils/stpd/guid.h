/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STPD_GUID_H
#define STPD_GUID_H

#include "libstp/core/base.h"

/* A locally administered EUI-64 that depends only on the host and the network namespace. */
u64 node_guid(void);

#endif
