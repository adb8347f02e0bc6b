/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The memory of a tap on the user host: a sealed memfd that its reader creates. It has a ring for
 * each of stpd's slots, and ring 0 for stpd itself. Only the pages in use take memory.
 */
#ifndef STP_CONTROL_TAPS_H
#define STP_CONTROL_TAPS_H

#include "libstp/control/messages.h"
#include "libstp/engine/extensions/debug/records.h"

#define STP_TAP_RINGS (STP_MAX_CONTEXTS + 1)

/* These return 0 or a descriptor, or a negative errno. */
int stp_tap_memory_create(void);

/* Maps all the marks, which one munmap() of STP_TAP_MARKS_SIZE undoes. NULL after a failure. */
struct stp_record_marks *stp_tap_marks_map(int memory);
#define STP_TAP_MARKS_SIZE (STP_TAP_RINGS * sizeof(struct stp_record_marks))

/* Maps the bytes of one ring, STP_RECORD_RING_SIZE of them. NULL after a failure. */
u8 *stp_tap_bytes_map(int memory, u32 slot);

/* The writer's end, which goes on where the slot's last owner stopped. */
int stp_tap_ring_open(struct stp_record_ring *ring, int memory, u32 slot);
void stp_tap_ring_close(struct stp_record_ring *ring, u32 slot);

#endif
