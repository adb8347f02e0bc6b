/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Running an engine: packets and the time go in, and packets and completions come out. */
#ifndef STP_ENGINE_TRANSPORT_RUN_H
#define STP_ENGINE_TRANSPORT_RUN_H

#include "libstp/engine/verbs/engine.h"

/* `engine` must be zeroed. */
void stp_engine_init(struct stp_engine *engine, const struct stp_engine_config *config, u64 now);

/* Its QPs, CQs and SRQs must be gone. */
void stp_engine_free(struct stp_engine *engine);

/* What the packets call for is sent by the next stp_engine_transmit(). */
void stp_engine_receive(struct stp_engine *engine, struct stp_packet *packets, u32 count);

/* Gives each QP that has something to send one turn. Returns whether any has more. */
bool stp_engine_transmit(struct stp_engine *engine);

void stp_engine_run_timers(struct stp_engine *engine);

/*
 * A timer stays set when its reason has passed, which is cheaper for a busy engine. Before a long
 * sleep, this has the first few find out when they are really due.
 */
void stp_engine_refresh_deadline(struct stp_engine *engine);

/* Moves every QP that is in use to the error state. */
void stp_engine_fail(struct stp_engine *engine);

#endif
