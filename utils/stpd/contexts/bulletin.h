/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The operator's orders and taps, which every port page shows. Failures are a negative errno. */
#ifndef STPD_CONTEXTS_BULLETIN_H
#define STPD_CONTEXTS_BULLETIN_H

#include "libstp/control/pages.h"
#include "libstp/engine/extensions/debug/records.h"

const struct stp_bulletin *bulletin_current(void);

int bulletin_amend(const struct stp_amendment *amendment);

/* Returns the tap's id, and takes over `memory`. EBUSY if there are too many. */
int bulletin_add_tap(const struct stp_tap_spec *spec, int memory);
void bulletin_remove_tap(u32 id);

/* Lends a tap's memory. */
int bulletin_tap_memory(u32 id);

/* Tells the taps of a MAD on QP1. `is_local` if it crosses no socket. */
void bulletin_note_mad(enum stp_record_kind kind, const struct stp_origin *ends,
		       const struct stp_packet *packet, bool is_local);

#endif
