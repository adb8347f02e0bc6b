// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "udp_group.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "blocks.h"
#include "libstp/os/fds.h"
#include "utils/stpd/base/loop.h"

/* Bounds on the work done at once, so that a flood cannot starve the clients. */
#define READ_BATCH  32
#define DRAIN_LIMIT 32768

static struct watch members[STP_MAX_CONTEXTS + 1];
static u32 num_members;
static u32 drops_seen;
static u16 udp_port;
static void (*on_datagram)(const u8 *bytes, const struct stp_datagram *datagram, u32 socket_drops);

void udp_group_init(u16 port, void (*handler)(const u8 *bytes, const struct stp_datagram *datagram,
					      u32 socket_drops))
{
	udp_port = port;
	on_datagram = handler;
}

u16 udp_group_port(void)
{
	return udp_port;
}

static void read_member(const struct watch *member, unsigned int limit)
{
	static u8 buffer[STP_MAX_DATAGRAM];
	struct iovec iov = { buffer, sizeof(buffer) };
	struct stp_datagram datagram;

	while (limit-- && !stp_listener_receive(member->fd, udp_port, &iov, 1, 0, &datagram)) {
		/* The other members' drops are counted by the contexts that borrow them. */
		u32 drops = member == members ? datagram.socket_drops - drops_seen : 0;

		drops_seen += drops;
		datagram.length = stp_min(datagram.length, sizeof(buffer));
		on_datagram(buffer, &datagram, drops);
	}
}

static void member_ready(struct watch *member)
{
	read_member(member, READ_BATCH);
}

static int bound_socket(int shared)
{
	int fd = stp_listener_socket();
	int error;

	if (fd < 0)
		return fd;
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &shared, sizeof(shared)))
		return stp_close_failed(fd);
	error = stp_listener_bind(fd, udp_port);
	if (error)
		close(fd);
	return error ? error : fd;
}

int udp_group_steer(void)
{
	struct sock_fprog program = blocks_steering(num_members);

	if (num_members && setsockopt(members[0].fd, SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &program,
				      sizeof(program)))
		return -errno;
	return 0;
}

static int grow_to(u32 slot)
{
	while (num_members <= slot) {
		struct watch *member = &members[num_members];
		int error;

		*member = (struct watch){ bound_socket(true), member_ready };
		if (member->fd < 0)
			return member->fd;
		num_members++;
		error = watch_start(member, EPOLLIN);
		if (error)
			return error;
	}
	return udp_group_steer();
}

int udp_group_open(void)
{
	int probe, error;

	if (num_members)
		return 0;

	/* A shared bind would quietly join the leftovers of a killed stpd, and upset the indices.
	 */
	probe = bound_socket(false);
	if (probe < 0)
		return probe;
	close(probe);

	error = grow_to(0);
	if (error)
		udp_group_close();
	return error;
}

void udp_group_close(void)
{
	while (num_members)
		close(members[--num_members].fd);
}

int udp_group_lend(u32 slot)
{
	int error = grow_to(slot);

	if (error)
		return error;
	read_member(&members[slot], DRAIN_LIMIT);
	watch_stop(&members[slot]);
	return members[slot].fd;
}

void udp_group_take_back(u32 slot)
{
	/* Should this fail, the socket is still emptied before it is lent again. */
	(void)watch_start(&members[slot], EPOLLIN);
}
