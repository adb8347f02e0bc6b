/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Putting taps and faults into the stage lists of running QPs, and taking them out again. */
#ifndef STP_ENGINE_EXTENSIONS_DEBUG_INSPECT_H
#define STP_ENGINE_EXTENSIONS_DEBUG_INSPECT_H

#include "libstp/engine/verbs/extension.h"
#include "records.h"

extern const struct stp_extension stp_debug_extension;

struct stp_tap {
	struct stp_tap_spec spec;
	struct stp_record_ring ring;
};

/* After -ENOMEM some QPs are without their faults. */
int stp_inspection_apply(struct stp_engine *engine);

/* Fails the chosen QPs that are in use, as a card's own fault would. */
void stp_inspection_fail_qps(struct stp_engine *engine, const struct stp_selector *selector);

/* Sends at once what faults have held back, as the engine will not run again. */
void stp_inspection_flush(struct stp_engine *engine);

#endif
