// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "context.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "utils/stpd/net/blocks.h"
#include "last_acks.h"
#include "libstp/os/shm.h"
#include "utils/stpd/net/udp_group.h"

#define NUM_SLOTS (STP_MAX_CONTEXTS + 1)

static struct context *slots[NUM_SLOTS];
static u64 num_opened;

struct context *context_in_slot(u32 slot)
{
	return slots[slot];
}

struct context *context_with_id(u64 id)
{
	struct context *context = slots[id % NUM_SLOTS];

	return context && context->id == id ? context : NULL;
}

struct context *context_with_qpn(u32 qpn)
{
	return slots[blocks_slot_of(qpn)];
}

/* The lowest, which keeps the socket group small. Returns 0 if there is none. */
static u32 free_slot(void)
{
	for (u32 slot = 1; slot < NUM_SLOTS; slot++) {
		if (!slots[slot])
			return slot;
	}
	return 0;
}

static int socket_option(int fd, int name)
{
	socklen_t length = sizeof(int);
	int value;

	return getsockopt(fd, SOL_SOCKET, name, &value, &length) ? -1 : value;
}

static bool is_event_socket(int fd)
{
	return socket_option(fd, SO_DOMAIN) == AF_UNIX && socket_option(fd, SO_TYPE) != SOCK_STREAM;
}

static bool is_doorbell(int fd)
{
	struct statfs filesystem;

	return !fstatfs(fd, &filesystem) && filesystem.f_type == ANON_INODE_FS_MAGIC;
}

static int borrow_socket(struct context *context)
{
	context->port_error = -udp_group_open();
	if (context->port_error)
		return 0;
	context->udp_socket = udp_group_lend(context->slot);
	return context->udp_socket < 0 ? context->udp_socket : 0;
}

static int acquire(struct context *context, const struct stp_netdevs *netdevs, int page_fd)
{
	int error = counter_slot_open(&context->counter_slot, context->slot);

	if (error)
		return error;
	context->page = stp_shm_map_partial(page_fd, STP_LEAST_CONTEXT_PAGE, sizeof(*context->page),
					    PROT_READ);
	if (!context->page)
		return -errno;
	context->max_qp_entries = stp_qp_entries_within(stp_shm_size(page_fd));
	context->has_whole_page = stp_shm_size(page_fd) >= sizeof(*context->page);
	error = instance_get(netdevs, &context->instance);
	if (error)
		goto unmap_page;
	error = borrow_socket(context);
	if (!error)
		return 0;

	instance_put(context->instance);
unmap_page:
	munmap((void *)context->page, sizeof(*context->page));
	return error;
}

int context_open(const struct stp_request *request, pid_t pid, struct stp_fds *fds,
		 struct context **result)
{
	struct context *context;
	u32 slot = free_slot();
	int error;

	if (!is_doorbell(fds->fd[OPEN_FD_DOORBELL]) || !is_event_socket(fds->fd[OPEN_FD_EVENTS]))
		return -EINVAL;
	if (!slot)
		return -EUSERS;
	context = calloc(1, sizeof(*context));
	if (!context)
		return -ENOMEM;
	context->slot = slot;
	error = acquire(context, &request->netdevs, fds->fd[OPEN_FD_PAGE]);
	if (error) {
		free(context);
		return error;
	}

	context->id = ++num_opened * NUM_SLOTS + slot;
	context->pid = pid;
	context->udp_only = request->udp_only;
	context->page_fd = stp_fds_take(fds, OPEN_FD_PAGE);
	context->doorbell = stp_fds_take(fds, OPEN_FD_DOORBELL);
	notifications_init(&context->notifications, stp_fds_take(fds, OPEN_FD_EVENTS));
	slots[slot] = context;
	*result = context;
	return 0;
}

static void leave_peers(const struct context *context)
{
	for (u32 slot = 1; slot < NUM_SLOTS; slot++) {
		struct context *peer = slots[slot];

		if (peer && context->is_peer[slot]) {
			peer->is_peer[context->slot] = false;
			(void)notifications_post(&peer->notifications, STP_NOTIFICATION_PEER_GONE,
						 context->id, NULL);
		}
	}
}

void context_close(struct context *context)
{
	last_acks_send(context);
	slots[context->slot] = NULL;
	notifications_destroy(&context->notifications);
	close(context->doorbell);
	close(context->page_fd);
	munmap((void *)context->page, sizeof(*context->page));

	leave_peers(context);
	if (blocks_release(context->slot))
		(void)udp_group_steer();
	if (!context->port_error)
		udp_group_take_back(context->slot);
	instance_put(context->instance);
	free(context);
}

int context_add_block(struct context *context)
{
	int block = blocks_add(context->slot);
	int error = block < 0 ? 0 : udp_group_steer();

	if (error)
		blocks_take_back(block);
	return error ? error : block;
}

int context_attach(struct context *context, struct context *peer, int ring)
{
	const struct stp_fds fds = { 3, { ring, context->page_fd, context->doorbell } };
	int error;

	if (notifications_congested(&context->notifications) ||
	    notifications_congested(&peer->notifications))
		return -ENOBUFS;
	if (!notifications_admit_ring(&peer->notifications))
		return -EAGAIN;
	error = notifications_post(&peer->notifications, STP_NOTIFICATION_RX_RING, context->id,
				   &fds);
	if (error)
		return error;
	context->is_peer[peer->slot] = true;
	peer->is_peer[context->slot] = true;
	return 0;
}

void contexts_announce_port(const struct instance *instance)
{
	for (u32 slot = 1; slot < NUM_SLOTS; slot++) {
		if (slots[slot] && slots[slot]->instance == instance)
			(void)notifications_post(&slots[slot]->notifications, STP_NOTIFICATION_PORT,
						 0, NULL);
	}
}
