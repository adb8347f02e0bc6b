/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The process behind another context: waking it, copying to and from it, waiting for it.
 *
 * A copy must never reach another program that has come to have the same id. So it names the
 * peer's progress thread, whose id ends at exec, and only after a probe has read a nonce through
 * that id. A peer in another PID namespace is never probed, and all its bytes go through the bounce
 * buffer.
 */
#ifndef STP_USER_SHM_PROCESS_H
#define STP_USER_SHM_PROCESS_H

#include <sys/uio.h>
#include <unistd.h>

#include "libstp/control/pages.h"
#include "libstp/engine/abi/lease.h"

struct stp_process {
	const struct stp_context_page *page;
	bool is_known;
	int doorbell;
	u32 kicked_sleep; /* the latest for which we have rung */
	/*
	 * Its progress thread, or zero if we cannot reach its memory. Unlike the process's id,
	 * this one stops naming anything when the process calls exec.
	 */
	pid_t thread;
};

void stp_process_init_unknown(struct stp_process *process);

/* For one that is unknown. Keeps neither descriptor. `own` is this context's page. */
int stp_process_open(struct stp_process *process, const struct stp_context_page *own, int page_fd,
		     int doorbell);
void stp_process_close(struct stp_process *process);
bool stp_process_is_alive(const struct stp_process *process);

/* Rings a context's doorbell. */
void stp_doorbell_ring(int doorbell);

static inline bool stp_process_is_asleep(const struct stp_process *process)
{
	return stp_read_once(&process->page->wakeup) == STP_WAKEUP_ASLEEP;
}

/* Makes sure that it notices what has just been published. */
static inline void stp_process_kick(struct stp_process *process)
{
	const struct stp_context_page *page = process->page;
	u32 sleep_count;

	/* A context that stops polling looks once more after a while, so this needs no fence. */
	if (stp_read_once(&page->wakeup) == STP_WAKEUP_POLLED)
		return;
	stp_full_barrier();
	if (stp_load_acquire(&page->wakeup) != STP_WAKEUP_ASLEEP)
		return;
	sleep_count = stp_read_once(&page->sleep_count);
	if (sleep_count != process->kicked_sleep)
		stp_doorbell_ring(process->doorbell);
	process->kicked_sleep = sleep_count;
}

struct stp_iovecs {
	const struct iovec *iov;
	u32 count;
};

/* Each copies all `length` bytes or fails. After a refusal, `thread` is zero. */
int stp_process_read(struct stp_process *process, struct stp_iovecs ours, struct stp_iovecs theirs,
		     u32 length);
int stp_process_write(struct stp_process *process, struct stp_iovecs ours, struct stp_iovecs theirs,
		      u32 length);

/* As a copy does, it runs or waits for a page; it is not asleep, stopped, frozen or gone. */
bool stp_thread_is_running(pid_t thread);

/*
 * Waits for the lease to leave `state`, for as long as its holder could be copying. The holder may
 * be stopped just short of its system call, so `pieces` are emptied if the wait is long.
 */
void stp_process_await_copy(const struct stp_process *process, const struct stp_lease *lease,
			    u32 state, struct iovec *pieces, u32 count);

extern __thread pid_t stp_known_thread __attribute__((tls_model("initial-exec")));

static inline pid_t stp_own_thread(void)
{
	if (unlikely(!stp_known_thread))
		stp_known_thread = gettid();
	return stp_known_thread;
}

/* In the child of a fork. */
void stp_forget_own_thread(void);

#endif
