/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The debug configuration and taps, which every port page shows. Failures are a negative errno. */
#ifndef STPD_DEVICE_SHARED_DEBUG_H
#define STPD_DEVICE_SHARED_DEBUG_H

#include "libstp/control/pages.h"
#include "libstp/engine/extensions/debug/records.h"

void shared_debug_start(void);
const struct stp_shared_debug *shared_debug_current(void);

int shared_debug_update(const struct stp_debug_update *update);

/* Returns the tap's id, and takes over `memory`. EBUSY if there are too many. */
int shared_debug_add_tap(const struct stp_tap_spec *spec, int memory);
void shared_debug_remove_tap(u32 id);

/* Lends a tap's memory. */
int shared_debug_tap_memory(u32 id);

/* Tells the taps of a MAD on QP1. `is_local` if it crosses no socket. */
void shared_debug_note_mad(enum stp_record_kind kind, const struct stp_origin *ends,
			   const struct stp_packet *packet, bool is_local);

#endif
