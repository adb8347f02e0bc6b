// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Checks what root's stpd gives a guest. QPN is that of a QP of root's. Run as root, it becomes
 * the guest once it has connected. Its input is stpd's root, which is another mount than its own.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libstp/control/client.h"
#include "libstp/control/pages.h"
#include "libstp/os/shm.h"

#define check(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))

static int control;
static struct stp_reply reply;
static struct stp_fds received;

static int call(struct stp_request request, const struct stp_fds *send)
{
	return stp_control_call(control, &request, send, &reply, &received);
}

static bool can_open(int fd, const char *rest, int flags)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fd/%d%s", fd, rest);
	return open(path, flags, 0600) >= 0;
}

static void check_requests(void)
{
	static const u32 refused[] = { STP_REQUEST_STATUS,	 STP_REQUEST_UMAD_OPEN,
				       STP_REQUEST_UMAD,	 STP_REQUEST_PEER_LID,
				       STP_REQUEST_REMOTE_CLEAR, STP_REQUEST_DEBUG_UPDATE,
				       STP_REQUEST_TAP,		 STP_REQUEST_UNACKNOWLEDGED };

	for (size_t i = 0; i < STP_ARRAY_SIZE(refused); i++)
		check(call((struct stp_request){ .type = refused[i] }, NULL) == -EACCES);
	check(!call((struct stp_request){ .type = STP_REQUEST_STORE }, NULL) && !received.count);
}

static int ask_for_tree(int root)
{
	return call((struct stp_request){ .type = STP_REQUEST_TREE },
		    &(struct stp_fds){ 1, { root } });
}

static void check_tree(void)
{
	check(!call((struct stp_request){ .type = STP_REQUEST_INSTANCE }, NULL));
	check(ask_for_tree(open("/", O_PATH)) == -EPERM);
	check(!ask_for_tree(STDIN_FILENO));
	check(can_open(received.fd[0], "/sys/class/infiniband/stp0/node_guid", O_RDONLY));
	check(!can_open(received.fd[0], "/sys/class/infiniband/stp0/node_guid", O_WRONLY));
	check(!can_open(received.fd[0], "/new", O_WRONLY | O_CREAT));
	check(!can_open(received.fd[0], "/../../../etc/passwd", O_RDONLY));
}

static void check_context(void)
{
	struct stp_fds sent = {
		3, { stp_shm_create("page", sizeof(struct stp_context_page)), eventfd(0, 0) }
	};
	socklen_t length = sizeof(int);
	int events[2], domain, port_page;

	check(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, events));
	sent.fd[STP_OPEN_EVENTS] = control;
	check(call((struct stp_request){ .type = STP_REQUEST_OPEN }, &sent) == -EINVAL);
	sent.fd[STP_OPEN_EVENTS] = events[1];
	check(!call((struct stp_request){ .type = STP_REQUEST_OPEN }, &sent));

	port_page = received.fd[STP_OPENED_PORT_PAGE];
	check(mmap(NULL, 1, PROT_WRITE, MAP_SHARED, port_page, 0) == MAP_FAILED);
	check(!can_open(port_page, "", O_RDWR));
	check(stp_shm_size(received.fd[STP_OPENED_COUNTERS]) == sizeof(struct stp_guest_counters));
	check(!getsockopt(received.fd[STP_OPENED_SOCKET], SOL_SOCKET, SO_DOMAIN, &domain, &length));
	check(domain == AF_UNIX);
}

static void check_roots_qp(u32 qpn)
{
	struct stp_request resume = { .type = STP_REQUEST_RESUME,
				      .resumed = { 1, true, 1, { qpn >> STP_QPN_BLOCK_SHIFT } } };
	int events[2];

	check(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, events));
	check(call(resume,
		   &(struct stp_fds){ 4,
				      { stp_shm_create("page", sizeof(struct stp_context_page)),
					eventfd(0, 0), events[1], events[0] } }) == -EADDRINUSE);
}

int main(int argc, char **argv)
{
	struct stp_settings settings;
	struct ucred daemon;

	if (argc != 2 || stp_settings_read(&settings))
		errx(2, "usage: guest-rights QPN");
	control = stp_control_connect(&settings);
	check(geteuid() || (!setgid(1) && !setuid(1)));
	check(geteuid() && !stp_control_peer(control, &daemon) && !daemon.uid);
	check_requests();
	check_tree();
	check_roots_qp(strtoul(argv[1], NULL, 0));
	check_context();
	return 0;
}
