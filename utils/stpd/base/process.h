/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Cuts stpd loose from the program that happened to start it. Failures are a negative errno. */
#ifndef STPD_BASE_PROCESS_H
#define STPD_BASE_PROCESS_H

/* Drops the inherited descriptors (but 0 to 2), directory, signal state and soft limits. */
int process_reset(void);

/* Returns in a new session with no standard streams, while the calling process exits with 0. */
int process_detach(void);

/* Makes the signals that ask for it stop the loop. Must follow process_detach(). */
int process_stop_on_signals(void);

#endif
