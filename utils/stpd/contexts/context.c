// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "context.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "utils/stpd/net/blocks.h"
#include "directory.h"
#include "last_acks.h"
#include "libstp/os/shm.h"
#include "relay.h"
#include "roster.h"
#include "utils/stpd/net/udp_group.h"

#define NUM_SLOTS (STP_MAX_CONTEXTS + 1)

static struct context *slots[NUM_SLOTS];

struct context *context_in_slot(u32 slot)
{
	return slots[slot];
}

struct context *context_with_qpn(u32 qpn)
{
	return slots[blocks_slot_of(qpn)];
}

static int socket_option(int fd, int name)
{
	socklen_t length = sizeof(int);
	int value;

	return getsockopt(fd, SOL_SOCKET, name, &value, &length) ? -1 : value;
}

/* One end of a pair. With any other socket, a guest could have root's stpd speak to a service. */
static bool is_event_socket(int fd)
{
	struct sockaddr_un peer;
	socklen_t length = sizeof(peer);

	return socket_option(fd, SO_DOMAIN) == AF_UNIX &&
	       socket_option(fd, SO_TYPE) == SOCK_SEQPACKET &&
	       !getpeername(fd, (struct sockaddr *)&peer, &length) &&
	       length == sizeof(peer.sun_family);
}

static bool is_doorbell(int fd)
{
	struct statfs filesystem;

	return !fstatfs(fd, &filesystem) && filesystem.f_type == ANON_INODE_FS_MAGIC;
}

static int copy_of(int fd)
{
	int copy = fd < 0 ? fd : fcntl(fd, F_DUPFD_CLOEXEC, 0);

	return fd >= 0 && copy < 0 ? -errno : copy;
}

/* The mode keeps its holder from opening it again for writing. */
static int read_only_copy_of(int fd)
{
	char path[sizeof("/proc/self/fd/-2147483648")];
	int copy;

	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	copy = fchmod(fd, S_IRUSR) ? -1 : open(path, O_RDONLY | O_CLOEXEC);
	return copy < 0 ? -errno : copy;
}

static int put_in_reply(struct stp_fds *to_send, unsigned int index, int fd)
{
	to_send->fd[index] = fd;
	return fd < 0 ? fd : 0;
}

/* A context that resumes gets a socket if and only if it had one. */
static int give_socket(struct context *context, const struct stp_resumed *resumed, bool is_guest,
		       struct stp_fds *to_send)
{
	int error = udp_group_open();

	if (resumed ? !resumed->has_socket : error) {
		context->port_error = error ? -error : EADDRINUSE;
		return 0;
	}
	to_send->count++;
	context->is_relayed = error || is_guest || !udp_group_can_lend();
	if (context->is_relayed)
		return put_in_reply(to_send, STP_OPENED_SOCKET, relay_open(context->slot));
	return put_in_reply(to_send, STP_OPENED_SOCKET, copy_of(udp_group_lend(context->slot)));
}

static int map_page(struct context *context, int page_fd)
{
	context->page = stp_shm_map_partial(page_fd, STP_LEAST_CONTEXT_PAGE, sizeof(*context->page),
					    PROT_READ);
	if (!context->page)
		return -errno;
	context->max_qp_entries = stp_qp_entries_within(stp_shm_size(page_fd));
	context->has_whole_page = stp_shm_size(page_fd) >= sizeof(*context->page);
	return 0;
}

static int acquire(struct context *context, const struct stp_request *request, bool is_guest,
		   struct stp_fds *to_send)
{
	int error = counter_slot_open(&context->counter_slot, context->slot, is_guest);

	if (!error)
		error = put_in_reply(to_send, STP_OPENED_COUNTERS,
				     copy_of(context->counter_slot.fd));
	if (!error)
		error = instance_get(&request->netdevs, &context->instance);
	if (!error)
		error = put_in_reply(
			to_send, STP_OPENED_PORT_PAGE,
			(is_guest ? read_only_copy_of : copy_of)(context->instance->page_fd));
	if (error)
		return error;
	return give_socket(context, request->type == STP_REQUEST_RESUME ? &request->resumed : NULL,
			   is_guest, to_send);
}

static void release(struct context *context)
{
	relay_close(context->slot);
	counter_slot_close(&context->counter_slot);
	if (context->instance)
		instance_put(context->instance);
	if (context->page)
		munmap((void *)context->page, sizeof(*context->page));
	free(context);
}

static int take_slot(struct context *context, const struct stp_request *request, uid_t user,
		     const struct stp_fds *fds, struct stp_fds *to_send)
{
	bool resumes = request->type == STP_REQUEST_RESUME;
	int claim, error;
	int slot = resumes ? roster_resume(user, request->udp_only, &request->resumed,
					   fds->fd[STP_RESUME_CLAIM], &claim)
			   : roster_add(user, request->udp_only, &claim);

	if (slot < 0)
		return slot;
	context->slot = slot;
	*to_send = (struct stp_fds){ STP_OPENED_SOCKET, { -1, -1, claim, -1 } };
	error = acquire(context, request, user != geteuid(), to_send);
	if (error) {
		stp_fds_close(to_send);
		(resumes ? roster_mark_absent : roster_remove)(slot);
	}
	return error;
}

int context_open(const struct stp_request *request, const struct ucred *client, struct stp_fds *fds,
		 struct stp_fds *to_send, struct context **result)
{
	struct context *context;
	int error;

	if (!is_doorbell(fds->fd[STP_OPEN_DOORBELL]) || !is_event_socket(fds->fd[STP_OPEN_EVENTS]))
		return -EINVAL;
	context = calloc(1, sizeof(*context));
	if (!context)
		return -ENOMEM;
	error = map_page(context, fds->fd[STP_OPEN_PAGE]);
	if (!error)
		error = take_slot(context, request, client->uid, fds, to_send);
	if (error) {
		release(context);
		return error;
	}

	context->id = roster_entry(context->slot)->id;
	context->pid = client->pid;
	context->udp_only = request->udp_only;
	context->page_fd = stp_fds_take(fds, STP_OPEN_PAGE);
	context->doorbell = stp_fds_take(fds, STP_OPEN_DOORBELL);
	notifications_init(&context->notifications, stp_fds_take(fds, STP_OPEN_EVENTS));
	rail_counters_assign(context->instance->rail, context->slot);
	slots[context->slot] = context;
	directory_publish();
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
	u32 slot = context->slot;

	last_acks_send(context);
	slots[slot] = NULL;
	notifications_destroy(&context->notifications);
	close(context->doorbell);
	close(context->page_fd);
	leave_peers(context);
	roster_remove(slot);
	release(context);
	rail_counters_assign(NULL, slot);
}

int context_add_block(struct context *context)
{
	int block = blocks_add(context->slot);
	int error = block < 0 ? 0 : udp_group_steer();

	if (error)
		blocks_take_back(block);
	directory_publish();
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
	if (!error)
		context_watch(context, peer);
	return error;
}

void context_watch(struct context *context, struct context *peer)
{
	context->is_peer[peer->slot] = true;
	peer->is_peer[context->slot] = true;
}

void contexts_announce_port(const struct instance *instance)
{
	for (u32 slot = 1; slot < NUM_SLOTS; slot++) {
		if (slots[slot] && slots[slot]->instance == instance)
			(void)notifications_post(&slots[slot]->notifications, STP_NOTIFICATION_PORT,
						 0, NULL);
	}
}
