/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STP_OS_THREADS_H
#define STP_OS_THREADS_H

#include <pthread.h>

/* Starts a thread of the device's, which takes none of the program's signals. */
int stp_thread_spawn(pthread_t *thread, void *(*body)(void *), void *argument);

#endif
