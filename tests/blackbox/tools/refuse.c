// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Runs a command with the system calls in REFUSED refused, as a container's seccomp filter may. */
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const unsigned int refused[] = { REFUSED };

#define NUM_REFUSED (sizeof(refused) / sizeof(refused[0]))

int main(int argc, char **argv)
{
	struct sock_filter rules[NUM_REFUSED + 3] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		[NUM_REFUSED + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
	};
	struct sock_fprog filter = { .len = NUM_REFUSED + 3, .filter = rules };

	if (argc < 2)
		errx(2, "usage: %s COMMAND...", argv[0]);
	for (size_t i = 0; i < NUM_REFUSED; i++)
		rules[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, refused[i],
							    NUM_REFUSED - i, 0);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		err(1, "cannot install the filter");
	for (size_t i = 0; i < NUM_REFUSED; i++)
		if (syscall(refused[i], 0, 0, 0, 0, 0, 0) >= 0 || errno != EPERM)
			errx(1, "system call %u is not refused", refused[i]);
	execvp(argv[1], argv + 1);
	err(127, "%s", argv[1]);
}
