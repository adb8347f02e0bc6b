// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Prints the microseconds of one process_vm_writev() of 8 bytes, to a process that spins on them.
 */
#include <err.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"
#include "pin.h"

#define CALLS 100000

static uint64_t word;

int main(int argc, char **argv)
{
	struct iovec place = { &word, sizeof(word) };
	double start;
	pid_t child;

	if (argc != 3)
		errx(2, "usage: process-vm-speed TARGET_CPU WRITER_CPU");
	child = fork();
	if (child < 0)
		err(1, "fork");
	pin(argv[child ? 2 : 1]);
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		while (__atomic_load_n(&word, __ATOMIC_ACQUIRE) != CALLS)
			;
		return 0;
	}
	start = seconds();
	for (word = 1; word <= CALLS; word++)
		if (process_vm_writev(child, &place, 1, &place, 1, 0) != sizeof(word))
			err(1, "process_vm_writev");
	printf("%f\n", (seconds() - start) * 1e6 / CALLS);
	return waitpid(child, NULL, 0) != child;
}
