// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libstp/os/clock.h"
#include "libstp/os/shm.h"
#include "libstp/os/private_fds.h"

#define SPIN_TIME  (100 * STP_USEC)
#define BRIEF_TIME (5 * STP_MSEC)

__thread pid_t stp_known_thread;

void stp_forget_own_thread(void)
{
	stp_known_thread = 0;
}

/* A robust mutex begins with its futex, from which the kernel clears a dead owner's id. */
bool stp_process_is_alive(const struct stp_process *process)
{
	return stp_load_acquire((const u32 *)&process->page->alive) & FUTEX_TID_MASK;
}

static int copy(struct stp_process *process, long call, struct stp_iovecs ours,
		struct stp_iovecs theirs, u32 length)
{
	long copied;

	if (!process->thread || !stp_process_is_alive(process))
		return -ESRCH;
	copied = syscall(call, process->thread, ours.iov, (size_t)ours.count, theirs.iov,
			 (size_t)theirs.count, 0UL);
	if (copied < 0 && errno != EFAULT && errno != ENOMEM && errno != EINVAL)
		process->thread = 0;
	return copied == length && stp_process_is_alive(process) ? 0 : -EFAULT;
}

int stp_process_read(struct stp_process *process, struct stp_iovecs ours, struct stp_iovecs theirs,
		     u32 length)
{
	return copy(process, SYS_process_vm_readv, ours, theirs, length);
}

int stp_process_write(struct stp_process *process, struct stp_iovecs ours, struct stp_iovecs theirs,
		      u32 length)
{
	return copy(process, SYS_process_vm_writev, ours, theirs, length);
}

/* Reads the page's nonce through the thread's id, to prove both the right and the identity. */
static void probe(struct stp_process *process, const struct stp_context_page *own)
{
	const struct stp_context_page *page = process->page;
	uintptr_t address = page->own_address + offsetof(struct stp_context_page, nonce);
	u64 nonce = 0;
	struct iovec ours = { &nonce, sizeof(nonce) }, theirs = { (void *)address, sizeof(nonce) };

	if (!own->pid_namespace || page->pid_namespace != own->pid_namespace)
		return;
	process->thread = stp_read_once(&page->thread_id);
	if (stp_process_read(process, (struct stp_iovecs){ &ours, 1 },
			     (struct stp_iovecs){ &theirs, 1 }, sizeof(nonce)) ||
	    nonce != page->nonce)
		process->thread = 0;
}

/* Its page says that it needs no kick, and is not alive. */
void stp_process_init_unknown(struct stp_process *process)
{
	static struct stp_context_page nobody;

	*process = (struct stp_process){ .page = &nobody, .doorbell = -1 };
}

int stp_process_open(struct stp_process *process, const struct stp_context_page *own, int page_fd,
		     int doorbell)
{
	int error;

	error = stp_private_fd_copy(&process->doorbell, doorbell);
	if (error)
		return error;
	process->page = stp_shm_map_partial(page_fd, STP_LEAST_CONTEXT_PAGE, sizeof(*process->page),
					    PROT_READ);
	if (!process->page) {
		error = -errno;
		stp_private_fd_close(&process->doorbell);
		stp_process_init_unknown(process);
		return error;
	}
	process->is_known = true;
	probe(process, own);
	return 0;
}

void stp_process_close(struct stp_process *process)
{
	if (process->is_known)
		munmap((void *)process->page, sizeof(*process->page));
	stp_private_fd_close(&process->doorbell);
}

void stp_doorbell_ring(int doorbell)
{
	u64 one = 1;

	/* Not write(), which is a cancellation point. */
	syscall(SYS_write, doorbell, &one, sizeof(one));
}

/* Returns whether `*word` has changed from `value` within a few milliseconds. */
static bool wait_briefly(const u32 *word, u32 value)
{
	u64 start = 0;

	for (u32 spins = 1; stp_load_acquire(word) == value; spins++) {
		u64 now = spins % 64 ? 0 : stp_now();

		stp_relax();
		if (!now)
			continue;
		start = start ? start : now;
		if (now - start > BRIEF_TIME)
			return false;
		if (now - start > SPIN_TIME)
			sched_yield();
	}
	return true;
}

bool stp_thread_is_running(pid_t thread)
{
	char text[128];
	const char *name_end;
	ssize_t length;
	int fd;

	snprintf(text, sizeof(text), "/proc/%d/stat", thread);
	fd = (int)syscall(SYS_openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return true;
	length = syscall(SYS_read, fd, text, sizeof(text) - 1);
	syscall(SYS_close, fd);
	text[length > 0 ? length : 0] = '\0';
	name_end = strrchr(text, ')');
	return !name_end || !name_end[1] || name_end[2] == 'R' || name_end[2] == 'D';
}

void stp_process_await_copy(const struct stp_process *process, const struct stp_lease *lease,
			    u32 state, struct iovec *pieces, u32 count)
{
	while (!wait_briefly(&lease->state, state)) {
		pid_t holder;

		for (u32 i = 0; i < count; i++)
			stp_write_once(&pieces[i].iov_len, 0);
		stp_full_barrier();
		holder = stp_read_once(&lease->holder);
		/* The progress thread may die before the others, so ask after the holder itself. */
		if (!holder || !stp_thread_is_running(holder) ||
		    (!stp_process_is_alive(process) && syscall(SYS_tkill, holder, 0) &&
		     errno == ESRCH))
			return;
	}
}
