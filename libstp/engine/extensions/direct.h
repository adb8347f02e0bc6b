/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The commands of the direct verbs: those that need a host, and those that the engine does. */
#ifndef STP_ENGINE_EXTENSIONS_DIRECT_H
#define STP_ENGINE_EXTENSIONS_DIRECT_H

#include "libstp/engine/abi/direct.h"

#define STP_CAPABILITIES \
	(STP_CAP_PERSISTENT_REGIONS | STP_CAP_LONG_TRANSFERS | STP_CAP_DIRECTED_PLACEMENT)

/* Like STP_DIRECT_COMMANDS, for those that each host has a handler for. */
#define STP_HOST_COMMAND(X, name) X(STP_DIRECT_ID(name), name, )
/* clang-format off */
#define STP_HOST_COMMANDS(X)               \
	STP_HOST_COMMAND(X, query)         \
	STP_HOST_COMMAND(X, explain)       \
	STP_HOST_COMMAND(X, set_faults)    \
	STP_HOST_COMMAND(X, name_region)   \
	STP_HOST_COMMAND(X, unname_region) \
	STP_HOST_COMMAND(X, map_region)    \
	STP_HOST_COMMAND(X, post_long)
/* clang-format on */

struct stp_qp;

/* Does any other command. The caller must have the engine to itself. */
int stp_direct_execute(struct stp_qp *qp, enum stp_direct_command command, void *arguments);

#endif
