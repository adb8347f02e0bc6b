// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * glibc counts the threads, and the one that brings the count to zero calls exit(0). It has no
 * attribute for a thread that does not count, but exports the count to debuggers, and ours take
 * themselves out of it. While one is starting or ending, the count is held above zero.
 */
#include "threads.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "cancel.h"

struct start {
	void *(*body)(void *);
	void *argument;
};

static unsigned int *thread_count;

__attribute__((constructor)) static void find_thread_count(void)
{
	/* A C library that has no such count must not crash for it. */
	static unsigned int unshared = 1;
	unsigned int *shared = dlsym(RTLD_DEFAULT, "__nptl_nthreads");

	thread_count = shared ? shared : &unshared;
}

static void count_up(unsigned int threads)
{
	/* At zero exit() is already running, and nobody may call it again. */
	if (!__atomic_fetch_add(thread_count, threads, __ATOMIC_SEQ_CST))
		__atomic_fetch_add(thread_count, 1, __ATOMIC_SEQ_CST);
}

static void *end_process(void *unused)
{
	(void)unused;
	exit(0);
}

static void count_down(unsigned int threads)
{
	pthread_t last;

	/* The program has just ended. Its exit handlers may want a lock that this thread holds. */
	if (!__atomic_sub_fetch(thread_count, threads, __ATOMIC_SEQ_CST) &&
	    pthread_create(&last, NULL, end_process, NULL))
		end_process(NULL);
}

static void *run(void *argument)
{
	struct start start = *(struct start *)argument;

	free(argument);
	start.body(start.argument);
	/* glibc takes one off as the thread ends, and stp_thread_join() the other. */
	count_up(2);
	return NULL;
}

int stp_thread_spawn(pthread_t *thread, void *(*body)(void *), void *argument)
{
	struct start *start = malloc(sizeof(*start));
	sigset_t blocked, before;
	int error;

	if (!start)
		return -ENOMEM;
	*start = (struct start){ body, argument };
	/* It must survive a vanished buffer. */
	sigfillset(&blocked);
	sigdelset(&blocked, SIGSEGV);
	sigdelset(&blocked, SIGBUS);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	count_up(1);
	error = pthread_create(thread, NULL, run, start);
	count_down(error ? 1 : 2);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (error)
		free(start);
	return -error;
}

void stp_thread_join(pthread_t thread)
{
	STP_NO_CANCEL;

	pthread_join(thread, NULL);
	count_down(1);
}
