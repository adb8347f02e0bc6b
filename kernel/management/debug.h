/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The debug configuration and taps. A selector's process is numbered in the first PID namespace. */
#ifndef STP_KERNEL_MANAGEMENT_DEBUG_H
#define STP_KERNEL_MANAGEMENT_DEBUG_H

#include "base/device.h"

struct stp_ktap {
	struct stp_tap base;
	struct stp_record_marks marks;
	struct stp_record_ring reader;
	struct stp_dev *dev;
	bool is_attached;
	u32 taken; /* of the oldest record */
};

/* Between that and the caller's namespace. The first fails with ESRCH; the second gives zero. */
int stp_process_from_caller(u32 *process);
u32 stp_process_for_caller(u32 process);

int stp_dev_update_debug(struct stp_dev *dev, const struct stp_debug_update *update);
void stp_dev_read_debug_config(struct stp_dev *dev, struct stp_debug_config *config);

/* A device takes taps only between these two. */
void stp_dev_allow_taps(struct stp_dev *dev);
void stp_dev_end_taps(struct stp_dev *dev);

/* May return an ERR_PTR: EBUSY if there are too many. The tap may outlive its device. */
struct stp_ktap *stp_tap_open(struct stp_dev *dev, const struct stp_tap_spec *spec);
void stp_tap_close(struct stp_ktap *tap);

/* Gives the next bytes of the stream of records, and cuts `*length` to their number. */
const void *stp_tap_peek(struct stp_ktap *tap, u32 *length);
void stp_tap_advance(struct stp_ktap *tap, u32 length);

#endif
