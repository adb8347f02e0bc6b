// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "udp_group.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "blocks.h"
#include "libstp/os/fds.h"
#include "utils/stpd/base/loop.h"
#include "utils/stpd/base/store.h"

/* Bounds on the work done at once, so that a flood cannot starve the clients. */
#define READ_BATCH  32
#define DRAIN_LIMIT 32768

#define MAX_MEMBERS (STP_MAX_CONTEXTS + STORE_SOCKETS_AT_ONCE)

static struct watch members[MAX_MEMBERS];
static bool is_lent[MAX_MEMBERS];
static u32 num_members;
static bool can_steer = true;
static u32 *drops_seen;
static u16 udp_port;
static void (*on_datagram)(const u8 *bytes, const struct stp_datagram *datagram, u32 socket_drops);

void udp_group_init(u16 port, void (*handler)(const u8 *bytes, const struct stp_datagram *datagram,
					      u32 socket_drops))
{
	udp_port = port;
	on_datagram = handler;
	drops_seen = store_memory(STORE_UDP_DROPS, sizeof(*drops_seen));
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
		u32 drops = member == members ? datagram.socket_drops - *drops_seen : 0;

		*drops_seen += drops;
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

static void add_members(const struct stp_fds *sockets)
{
	for (unsigned int i = 0; i < sockets->count; i++) {
		u32 slot = num_members++;

		members[slot] = (struct watch){ sockets->fd[i], member_ready };
		if (!is_lent[slot])
			udp_group_take_back(slot);
	}
}

static int grow_to(u32 slot)
{
	while (num_members <= slot) {
		struct stp_fds sockets = {};
		int error = 0;

		while (!error && sockets.count < STORE_SOCKETS_AT_ONCE) {
			int fd = bound_socket(true);

			sockets.fd[sockets.count++] = fd;
			error = fd < 0 ? fd : 0;
		}
		if (!error)
			error = store_add_sockets(&sockets);
		if (error) {
			stp_fds_close(&sockets);
			return error;
		}
		add_members(&sockets);
	}
	return udp_group_steer();
}

/* A kernel that looks at steering programs refuses an empty one. */
static bool ignores_steering(int socket)
{
	const struct sock_fprog empty = {};

	return !setsockopt(socket, SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &empty, sizeof(empty));
}

int udp_group_open(void)
{
	int probe, error;

	if (num_members)
		return 0;

	/* A shared bind would quietly join the sockets of another store, and upset the indices. */
	probe = bound_socket(false);
	if (probe < 0)
		return probe;
	can_steer = !ignores_steering(probe);
	*drops_seen = 0;
	if (!can_steer) {
		/* gVisor tells where an IPv4 datagram arrived only in IPv4's way. */
		setsockopt(probe, IPPROTO_IP, IP_PKTINFO, &(int){ 1 }, sizeof(int));
		add_members(&(struct stp_fds){ 1, { probe } });
		return 0;
	}
	close(probe);

	error = grow_to(0);
	if (error)
		udp_group_close();
	return error;
}

void udp_group_inherit(int store)
{
	struct stp_fds sockets;

	if (num_members)
		return;
	store_rewind(store);
	while (num_members + STP_MAX_FDS <= MAX_MEMBERS && store_next_sockets(store, &sockets)) {
		if (store != store_socket())
			(void)store_add_sockets(&sockets);
		add_members(&sockets);
	}
	(void)udp_group_steer();
}

void udp_group_close(void)
{
	while (num_members)
		close(members[--num_members].fd);
}

bool udp_group_can_lend(void)
{
	return can_steer;
}

int udp_group_lend(u32 slot)
{
	int error = grow_to(slot);

	if (error)
		return error;
	if (!is_lent[slot])
		read_member(&members[slot], DRAIN_LIMIT);
	watch_stop(&members[slot]);
	is_lent[slot] = true;
	return members[slot].fd;
}

void udp_group_take_back(u32 slot)
{
	is_lent[slot] = false;
	if (slot >= num_members)
		return;
	stp_listener_take_multicast(members[slot].fd, false);
	/* Should this fail, the socket is still emptied before it is lent again. */
	(void)watch_start(&members[slot], EPOLLIN);
}

void udp_group_note_lent(u32 slot)
{
	is_lent[slot] = true;
}

bool udp_group_has_unread(u32 slot)
{
	return slot < num_members && is_lent[slot] &&
	       poll(&(struct pollfd){ .fd = members[slot].fd, .events = POLLIN }, 1, 0) == 1;
}

int udp_group_read_for(u32 slot)
{
	int error = udp_group_open();

	if (!error && can_steer)
		error = grow_to(slot);
	if (error)
		return error;
	/* What has come for the slot's last user is not for this one. */
	if (can_steer && !is_lent[slot])
		read_member(&members[slot], DRAIN_LIMIT);
	udp_group_take_back(slot);
	stp_listener_report_headers(members[can_steer ? slot : 0].fd, true);
	stp_listener_report_headers(members[0].fd, true);
	stp_listener_take_multicast(members[0].fd, true);
	return 0;
}
