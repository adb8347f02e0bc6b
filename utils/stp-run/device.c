// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "device.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libstp/control/client.h"
#include "libstp/os/log.h"

#define MAX_PORTS_TRIED 16

/* Has the server keep its tree for as long as this process lasts. */
static bool hold_tree(enum stp_server server, const struct stp_settings *settings,
		      struct stp_reply *reply)
{
	struct stp_fds self = { 0 };
	int socket;

	/* Without a pidfd, the command starts stpd again if it is slow to look for the device. */
	self.fd[0] = (int)syscall(SYS_pidfd_open, getpid(), 0);
	self.count = self.fd[0] >= 0;
	socket = stp_control_ask_for_tree(server, settings, &self, reply);
	stp_fds_close(&self);
	if (socket >= 0)
		close(socket);
	return socket >= 0;
}

/* Returns why stpd lacks its UDP port, as a positive errno or zero; or -1 after a failure. */
static int hold(const struct stp_settings *settings)
{
	struct stp_reply reply, of_mirror;

	if (!hold_tree(STP_DAEMON, settings, &reply) ||
	    (!stp_tree_is_in_reach(reply.tree) && !hold_tree(STP_MIRROR, settings, &of_mirror)))
		return -1;
	if (*reply.guest_key.digits &&
	    stp_settings_override(STP_GUEST_KEY_VARIABLE, "stpd's key", reply.guest_key.digits))
		return -1;
	return reply.port_error;
}

bool device_hold(const struct stp_settings *settings)
{
	int port_error = hold(settings);

	if (port_error > 0)
		stp_complain(
			"cannot take UDP port %u: %s. This user's programs on this host still reach "
			"each other, but not other hosts or another user's device. For other hosts, "
			"use --port N with the same free port on each. To share a device between "
			"users, run stp-run as root, and change the user inside it",
			settings->udp_port, strerror(port_error));
	return port_error >= 0;
}

/* Returns a port that was free a moment ago, or zero. */
static u16 find_free_port(void)
{
	struct sockaddr_in any = { .sin_family = AF_INET };
	socklen_t length = sizeof(any);
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return 0;
	if (!bind(fd, (struct sockaddr *)&any, length))
		getsockname(fd, (struct sockaddr *)&any, &length);
	close(fd);
	return ntohs(any.sin_port);
}

/* Returns a socket that keeps every other stp-run from choosing the port, or a negative errno. */
static int claim(u16 port)
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	(void)snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1, "stp-run/port-%u", port);
	return bind(fd, (struct sockaddr *)&name, sizeof(name)) ? stp_close_failed(fd) : fd;
}

static bool has_daemon(const struct stp_settings *settings)
{
	int socket = stp_control_connect(settings);

	if (socket >= 0)
		close(socket);
	return socket != -ECONNREFUSED;
}

/* As hold(), but only if the port has no stpd yet. */
static int hold_new(const struct stp_settings *settings)
{
	int claimed = settings->udp_port ? claim(settings->udp_port) : -1;
	int result;

	if (claimed < 0)
		return EADDRINUSE;
	result = has_daemon(settings) ? EADDRINUSE : hold(settings);
	close(claimed);
	return result;
}

bool device_hold_private(const struct stp_settings *settings)
{
	struct stp_settings private = *settings;
	char port[sizeof("65535")];
	int result = EADDRINUSE;

	/* The port's next user must not inherit the counters. */
	if (stp_settings_override("STP_KEEP_COUNTERS", "--isolated", "off"))
		return false;
	for (int i = 0; i < MAX_PORTS_TRIED && result > 0; i++) {
		private.udp_port = find_free_port();
		result = hold_new(&private);
	}
	if (result > 0)
		stp_complain("cannot find a free UDP port for --isolated: %s", strerror(result));
	(void)snprintf(port, sizeof(port), "%u", private.udp_port);
	return !result && !stp_settings_override("STP_PORT", "--isolated", port);
}
