// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/control/client.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "libstp/os/hash.h"

#define GREETING_SECONDS 10

static socklen_t address_of(uid_t user, u16 udp_port, struct sockaddr_un *address)
{
	int length;

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	length = snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1,
			  "stpd/uid-%u/port-%u", user, udp_port);
	return offsetof(struct sockaddr_un, sun_path) + 1 + length;
}

socklen_t stp_control_address(u16 udp_port, struct sockaddr_un *address)
{
	return address_of(geteuid(), udp_port, address);
}

/* Processes that agree on this see the same files, and want the same devices. */
static u64 mirror_number(const struct stp_netdevs *netdevs)
{
	static const char *const marks[] = { "/proc/self/ns/mnt", "/" };
	u64 hash = stp_hash_add(STP_EMPTY_HASH, netdevs, sizeof(*netdevs));

	for (size_t i = 0; i < STP_ARRAY_SIZE(marks); i++) {
		struct stat status;

		if (!stat(marks[i], &status))
			hash = stp_hash_add(hash, (u64[]){ status.st_dev, status.st_ino },
					    2 * sizeof(u64));
	}
	return hash;
}

socklen_t stp_server_address(enum stp_server server, const struct stp_settings *settings,
			     struct sockaddr_un *address)
{
	socklen_t length = stp_control_address(settings->udp_port, address);

	if (server == STP_MIRROR)
		length += snprintf((char *)address + length, sizeof(*address) - length,
				   "/mirror-%016" PRIx64, mirror_number(&settings->netdevs));
	return length;
}

bool stp_tree_is_in_reach(const char *tree)
{
	char path[sizeof(((struct stp_reply *)0)->tree) + sizeof("/sys")];
	struct stat status;

	(void)snprintf(path, sizeof(path), "%s/sys", tree);
	return !stat(path, &status);
}

int stp_control_peer(int socket, struct ucred *peer)
{
	socklen_t length = sizeof(*peer);

	return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, peer, &length) ? -errno : 0;
}

static int receive_reply(int socket, struct stp_reply *reply, struct stp_fds *fds)
{
	ssize_t length = stp_receive_with_fds(socket, reply, sizeof(*reply), fds, 0);

	if (!length)
		return -ECONNRESET;
	if (length < 0 && length != -EMSGSIZE)
		return (int)length;
	if (length != sizeof(*reply) || reply->version != STP_CONTROL_VERSION || reply->error < 0)
		return -EPROTO;
	reply->tree[sizeof(reply->tree) - 1] = '\0';
	return -reply->error;
}

static int set_timeouts(int socket, time_t seconds)
{
	struct timeval limit = { .tv_sec = seconds };

	if (setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) ||
	    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)))
		return -errno;
	return 0;
}

static int await_greeting(int socket, enum stp_server server, uid_t owner,
			  const struct stp_settings *settings)
{
	struct stp_request admit = { .type = STP_REQUEST_ADMIT, .guest_key = settings->guest_key };
	struct sockaddr_un address;
	socklen_t length = owner == geteuid() ? stp_server_address(server, settings, &address)
					      : address_of(owner, settings->udp_port, &address);
	struct stp_reply greeting;
	struct ucred peer;
	int result = set_timeouts(socket, GREETING_SECONDS);

	if (result)
		return result;
	if (TEMP_FAILURE_RETRY(connect(socket, (struct sockaddr *)&address, length)))
		return -errno;
	if (stp_control_peer(socket, &peer) || peer.uid != owner)
		return -EPERM;
	result = receive_reply(socket, &greeting, NULL);
	if (result == -EPERM && owner != geteuid())
		result = stp_control_call(socket, &admit, NULL, &greeting, NULL);
	return result ? result : set_timeouts(socket, 0);
}

static int connect_to(enum stp_server server, uid_t owner, const struct stp_settings *settings)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	int error;

	if (fd < 0)
		return -errno;
	error = await_greeting(fd, server, owner, settings);
	if (!error)
		return fd;

	close(fd);
	if (stp_control_is_lost(error)) /* it was just leaving */
		return -ECONNREFUSED;
	return error == -EAGAIN ? -ETIMEDOUT : error;
}

int stp_control_connect(const struct stp_settings *settings)
{
	uid_t user = geteuid();
	int fd = user && *settings->guest_key.digits ? connect_to(STP_DAEMON, 0, settings) : -EPERM;

	return fd == -EPERM || fd == -ECONNREFUSED ? connect_to(STP_DAEMON, user, settings) : fd;
}

int stp_mirror_connect(const struct stp_settings *settings)
{
	return connect_to(STP_MIRROR, geteuid(), settings);
}

const char *stp_control_explain(int error)
{
	switch (-error) {
	case EPERM:
		return "another user holds its socket; choose another port with --port N";
	case EACCES:
		return "the device is root's, and only root may inspect or change it";
	case EPROTO:
		return "it is of another version; end the programs that use it, or use --port N";
	case ETIMEDOUT:
		return "it does not answer; it may be stopped";
	default:
		return strerror(-error);
	}
}

int stp_control_call(int socket, struct stp_request *request, const struct stp_fds *send,
		     struct stp_reply *reply, struct stp_fds *received)
{
	struct stp_fds fds = { 0 };
	int error;

	request->version = STP_CONTROL_VERSION;
	error = stp_send_with_fds(socket, request, sizeof(*request), send, 0);
	if (!error)
		error = receive_reply(socket, reply, &fds);
	if (error || !received)
		stp_fds_close(&fds);
	if (received)
		*received = fds;
	return error;
}
