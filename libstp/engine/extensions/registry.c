// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Every extension of the engine. Their stages run in this order. */
#include "libstp/engine/explain/explain.h"
#include "libstp/engine/extensions/debug/inspect.h"
#include "libstp/engine/extensions/long/long.h"
#include "libstp/engine/extensions/placement/placement.h"
#include "libstp/engine/extensions/regions/opening.h"

const struct stp_extension *const stp_extensions[] = {
	&stp_explain_extension, &stp_debug_extension,	  &stp_regions_extension,
	&stp_long_extension,	&stp_placement_extension, NULL,
};
