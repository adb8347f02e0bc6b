/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STP_OS_LOG_H
#define STP_OS_LOG_H

#include <stdbool.h>

/* Whether STP_LOG asks for failures to be explained. */
bool stp_log_explains(void);

/*
 * If so, complains in the name of the process. Unless STP_LOG is "all", repeats of a message are
 * counted, and only a few are written.
 */
void stp_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Writes "stp: ", the message and a newline to standard error in one call. Keeps errno. */
void stp_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
