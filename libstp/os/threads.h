/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The device's threads. They take none of the program's signals, and do not keep the process
 * alive: it exits when the last of the program's own threads ends.
 */
#ifndef STP_OS_THREADS_H
#define STP_OS_THREADS_H

#include <pthread.h>

/* Returns 0 or a negative errno. */
int stp_thread_spawn(pthread_t *thread, void *(*body)(void *), void *argument);

void stp_thread_join(pthread_t thread);

#endif
