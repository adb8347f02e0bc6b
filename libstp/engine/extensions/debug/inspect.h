/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Putting taps and faults into the stage lists of running QPs, and taking them out again. */
#ifndef STP_ENGINE_EXTENSIONS_DEBUG_INSPECT_H
#define STP_ENGINE_EXTENSIONS_DEBUG_INSPECT_H

#include "records.h"

struct stp_engine;
struct stp_qp;

struct stp_tap {
	struct stp_tap_spec spec;
	struct stp_record_ring ring;
};

/* The host changes `orders` and `taps` as it likes, and then calls stp_inspection_apply(). */
struct stp_inspection {
	struct stp_debug_config config;
	struct stp_tap *taps[STP_MAX_TAPS];
	u32 held_bytes;
};

/* Whom a QP belongs to: an open context. Its own faults yield to those of the orders. */
struct stp_user {
	u32 process;
	u32 num_created; /* QPs, which gives each the same dice in every run */
	struct stp_faults faults;
};

/* After -ENOMEM some QPs are without their faults. */
int stp_inspection_apply(struct stp_engine *engine);

/* Fails the chosen QPs that are in use, as a card's own fault would. */
void stp_inspection_fail_qps(struct stp_engine *engine, const struct stp_selector *selector);

/* Sends at once what faults have held back, as the engine will not run again. */
void stp_inspection_flush(struct stp_engine *engine);

/* The rest is for the core's own use. */

int stp_inspection_cover(struct stp_qp *qp);

#endif
