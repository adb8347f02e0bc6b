/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Pinning the window of each long transfer, a block at a time, from a worker. */
#ifndef STP_KERNEL_EXTENSIONS_PAGERS_H
#define STP_KERNEL_EXTENSIONS_PAGERS_H

int stp_pagers_start(void);

/* Every QP must be gone. Waits until their pages have been given back. */
void stp_pagers_stop(void);

#endif
