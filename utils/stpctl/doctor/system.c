// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The checks of what the system allows. Each tries the thing itself, where it can. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "checks.h"
#include "libstp/os/memlock.h"
#include "libstp/user/udp/address.h"

/* Enough to keep 10 Gb/s busy over a round trip of about a millisecond. */
#define AMPLE_BUFFER  (2 << 20)
#define AMPLE_MEMLOCK (256 << 20)

/* Returns the size as the sysctls count it, which is half of what the kernel reports. */
static int try_buffer(int socket, int option)
{
	int size = STP_SOCKET_BUFFER;
	socklen_t length = sizeof(size);

	setsockopt(socket, SOL_SOCKET, option, &size, length);
	return getsockopt(socket, SOL_SOCKET, option, &size, &length) ? 0 : size / 2;
}

void check_buffers(json_t *findings)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int receive = try_buffer(fd, SO_RCVBUF), send = try_buffer(fd, SO_SNDBUF);
	bool is_ample = receive >= AMPLE_BUFFER && send >= AMPLE_BUFFER;
	char advice[128];

	(void)snprintf(
		advice, sizeof(advice),
		"as root, outside any container: sysctl net.core.rmem_max=%d net.core.wmem_max=%d",
		STP_SOCKET_BUFFER, STP_SOCKET_BUFFER);
	add_finding(findings, "buffers", is_ample ? LEVEL_OK : LEVEL_WARN, is_ample ? NULL : advice,
		    "sockets get %d KiB to receive and %d KiB to send%s", receive / 1024,
		    send / 1024, is_ample ? "" : ", too little for a fast or long path");
	if (fd >= 0)
		close(fd);
}

static _Noreturn void read_from(pid_t other)
{
	static char byte;
	struct iovec place = { &byte, 1 };

	_exit(process_vm_readv(other, &place, 1, &place, 1, 0) == 1 ? 0 : errno);
}

/* Yama lets a process reach its descendants, so the reader is our child. Returns 0 or an errno. */
static int try_one_copy(void)
{
	pid_t self = getpid(), child = fork();
	int status;

	if (!child)
		read_from(self);
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return errno;
	return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

static bool yama_forbids(void)
{
	FILE *file = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
	bool forbids = file && fgetc(file) != '0';

	if (file)
		(void)fclose(file);
	return forbids;
}

void check_one_copy(json_t *findings)
{
	int error = try_one_copy();

	if (!error)
		add_finding(findings, "one-copy", LEVEL_OK, NULL,
			    "process_vm_readv works, so long local messages take one copy");
	else
		add_finding(
			findings, "one-copy", LEVEL_WARN,
			yama_forbids()
				? "if a user's processes may read each other, as root: sysctl kernel.yama.ptrace_scope=0"
				: "allow process_vm_readv and process_vm_writev in the seccomp or security profile",
			"process_vm_readv is refused (%s), so long local messages take two copies",
			strerror(error));
}

void check_memlock(json_t *findings, bool applies)
{
	u64 limit = stp_memlock_limit();

	if (!applies)
		add_finding(findings, "memlock", LEVEL_OK, NULL,
			    "nothing is pinned, so ulimit -l does not apply");
	else if (limit == UINT64_MAX)
		add_finding(findings, "memlock", LEVEL_OK, NULL, "any amount may be registered");
	else
		add_finding(
			findings, "memlock", limit < AMPLE_MEMLOCK ? LEVEL_WARN : LEVEL_OK,
			limit < AMPLE_MEMLOCK
				? "raise ulimit -l, as with memlock in /etc/security/limits.conf or LimitMEMLOCK in a unit"
				: NULL,
			"a process may register %llu KiB", (unsigned long long)limit / 1024);
}
