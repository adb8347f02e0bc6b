/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A thread that was cancelled inside a verb would leave its locks held. Commands turn cancellation
 * off. Posts and polls cannot afford to, so they make raw system calls, which are no cancellation
 * points, and turn it off only on their rare paths.
 */
#ifndef STP_OS_CANCEL_H
#define STP_OS_CANCEL_H

#include <pthread.h>

static inline int stp_cancel_disable(void)
{
	int before;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
	return before;
}

static inline void stp_cancel_restore(const int *before)
{
	pthread_setcancelstate(*before, NULL);
}

/* A declaration, which puts off this thread's cancellation until the end of the block. */
#define STP_NO_CANCEL                                                                 \
	const int cancel_state __attribute__((cleanup(stp_cancel_restore), unused)) = \
		stp_cancel_disable()

#endif
