// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/control/names.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "libstp/os/fds.h"

#define NUM_STORE_NAMES 4

static socklen_t address_of(struct stp_name name, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1,
			"stpd/uid-%u/port-%u/%s-%u", name.user, name.udp_port, name.kind,
			name.number);
}

int stp_name_take(struct stp_name name)
{
	struct sockaddr_un address;
	socklen_t length = address_of(name, &address);
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	if (bind(fd, (struct sockaddr *)&address, length) ||
	    connect(fd, (struct sockaddr *)&address, length))
		return stp_close_failed(fd);

	/* Anybody could send to it until it was connected. */
	while (stp_discard_message(fd) >= 0)
		;
	return fd;
}

bool stp_name_is_taken(struct stp_name name)
{
	struct sockaddr_un address;
	socklen_t length = address_of(name, &address);
	int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool is_free = connect(probe, (struct sockaddr *)&address, length) && errno == ECONNREFUSED;

	close(probe);
	return !is_free;
}

bool stp_name_is_of(struct stp_name name, int socket)
{
	struct sockaddr_un wanted, bound;
	socklen_t wanted_length = address_of(name, &wanted), length = sizeof(bound);

	return !getsockname(socket, (struct sockaddr *)&bound, &length) &&
	       length == wanted_length && !memcmp(&bound, &wanted, length);
}

int stp_store_name_take(uid_t user, u16 udp_port)
{
	int fd = -EADDRINUSE;

	for (u32 i = 0; i < NUM_STORE_NAMES && fd == -EADDRINUSE; i++)
		fd = stp_name_take((struct stp_name){ user, udp_port, "store", i });
	return fd;
}

bool stp_store_name_is_taken(uid_t user, u16 udp_port)
{
	for (u32 i = 0; i < NUM_STORE_NAMES; i++) {
		if (stp_name_is_taken((struct stp_name){ user, udp_port, "store", i }))
			return true;
	}
	return false;
}
