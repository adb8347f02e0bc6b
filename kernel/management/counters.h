/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The views of a device's totals: its PMA, which also gives counters/, and hw_counters/. */
#ifndef STP_KERNEL_MANAGEMENT_COUNTERS_H
#define STP_KERNEL_MANAGEMENT_COUNTERS_H

#include "base/device.h"

void stp_agent_init(struct stp_agent *agent);

/* As stp_pma_process(), and counts a truncated request. May sleep. */
enum stp_pma_verdict stp_dev_ask_pma(struct stp_dev *dev, enum stp_pma_asker asker,
				     const u8 *request, u32 size, u8 *reply);

extern const struct ib_device_ops stp_counter_ops;

#endif
