// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "requests.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <string.h>
#include <unistd.h>

#include "utils/stpd/device/addresses.h"
#include "utils/stpd/net/blocks.h"
#include "utils/stpd/device/shared_debug.h"
#include "libstp/os/shm.h"
#include "utils/stpd/counters/peer_lids.h"
#include "netlink/netlink.h"
#include "rdma_cm/rdma_cm.h"
#include "guests.h"
#include "mirror.h"
#include "status.h"
#include "utils/stpd/base/store.h"
#include "utils/stpd/contexts/roster.h"
#include "utils/stpd/net/udp_group.h"
#include "umad.h"

/* Takes over `fd`, which may be a negative errno. */
static int reply_with(struct exchange *exchange, int fd)
{
	if (fd < 0)
		return fd;
	exchange->to_send = (struct stp_fds){ 1, { fd } };
	exchange->to_close = exchange->to_send;
	return 0;
}

static int choose_instance(struct client *client, const struct stp_netdevs *netdevs)
{
	struct instance *instance;
	int error = instance_get(netdevs, &instance);

	if (error)
		return error;
	if (client->instance)
		instance_put(client->instance);
	client->instance = instance;
	return 0;
}

static int serve_instance(struct client *client, struct exchange *exchange)
{
	struct stp_fds *received = &exchange->received;
	int error = choose_instance(client, &exchange->request.netdevs);

	if (!error)
		error = tree_publish(&client->instance->tree);
	if (!error && received->count)
		error = instance_hold(client->instance, received->fd[0]);
	if (error)
		return error;
	if (received->count)
		stp_fds_take(received, 0);
	exchange->reply.port_error = -udp_group_open();
	exchange->reply.tree_is_shared = client->instance->users > 1;
	if (!client->is_guest)
		exchange->reply.guest_key = guests_key();
	memcpy(exchange->reply.tree, client->instance->tree.path, sizeof(exchange->reply.tree));
	return 0;
}

static bool is_own_root(int fd)
{
	const unsigned int fields = STATX_INO | STATX_MNT_ID;
	struct statx ours, theirs;

	return !statx(AT_FDCWD, "/", 0, fields, &ours) &&
	       !statx(fd, "", AT_EMPTY_PATH, fields, &theirs) && ours.stx_mask & STATX_MNT_ID &&
	       ours.stx_mnt_id == theirs.stx_mnt_id && ours.stx_ino == theirs.stx_ino;
}

/*
 * The runtime directory above the tree is closed to a guest, but not to the root of another
 * container, who could pose as one. So it is only for a process that has our root already.
 */
static int serve_tree(struct client *client, struct exchange *exchange)
{
	int tree;

	if (!client->instance)
		return -ENOENT;
	if (!client->is_guest || !is_own_root(exchange->received.fd[0]))
		return -EPERM;
	tree = open(client->instance->tree.path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return reply_with(exchange, tree < 0 ? -EPERM : tree);
}

static int serve_views(struct client *client, struct exchange *exchange)
{
	int error = choose_instance(client, &exchange->request.netdevs);

	if (error)
		return error;
	client->follows_ports = true;
	return reply_with(exchange, mirror_describe(&client->instance->tree));
}

/* A store that comes too late to be inherited still has the UDP port. */
static int serve_store(struct client *client, struct exchange *exchange)
{
	if (client->is_guest)
		return 0;
	if (exchange->received.count)
		udp_group_inherit(exchange->received.fd[0]);
	exchange->to_send = (struct stp_fds){ 1, { store_socket() } };
	return 0;
}

static int serve_open(struct client *client, struct exchange *exchange)
{
	struct context *context;
	int error;

	if (client->context)
		return -EISCONN;
	error = context_open(&exchange->request, &client->peer, &exchange->received,
			     &exchange->to_send, &context);
	if (error)
		return error;

	client->context = context;
	exchange->reply.context = context->id;
	exchange->reply.slot = context->slot;
	exchange->reply.process = context->pid;
	exchange->reply.block = blocks_first(context->slot);
	exchange->reply.port_error = context->port_error;
	exchange->reply.is_guest = client->is_guest;
	exchange->reply.is_relayed = context->is_relayed;
	exchange->to_close = exchange->to_send;
	exchange->reply.tally = context->counter_slot.offset;
	return 0;
}

static int serve_block(struct client *client, struct exchange *exchange)
{
	int block = context_add_block(client->context);

	if (block < 0)
		return block;
	exchange->reply.block = block;
	return 0;
}

/* A context stays the user's that opened it, whoever its process has become. */
static bool is_same_user(const struct context *context, const struct roster_entry *other)
{
	return roster_entry(context->slot)->user == other->user;
}

static int serve_attach(struct client *client, struct exchange *exchange)
{
	u32 slot = roster_slot_of(exchange->request.peer);
	const struct roster_entry *owner = roster_entry(slot);
	struct context *peer = context_in_slot(slot);
	int ring = exchange->received.fd[0];
	int error;

	if (!stp_shm_is_sealed(ring))
		return -EINVAL;
	if (!owner->id || !is_same_user(client->context, owner))
		return -ENOENT;
	if (!peer)
		return roster_is_settled() ? -ETIMEDOUT : -EAGAIN;
	error = context_attach(client->context, peer, ring);
	exchange->reply.is_queued = peer->notifications.backlog_length;
	if (!error)
		exchange->to_send = (struct stp_fds){ 2, { peer->page_fd, peer->doorbell } };
	return error;
}

static int serve_watch(struct client *client, struct exchange *exchange)
{
	u32 slot = roster_slot_of(exchange->request.peer);

	if (!context_in_slot(slot))
		return slot ? -EAGAIN : -ENOENT;
	context_watch(client->context, context_in_slot(slot));
	return 0;
}

static int serve_status(struct client *client, struct exchange *exchange)
{
	(void)client;
	return reply_with(exchange, status_report(&exchange->request.netdevs));
}

static int serve_netlink(struct client *client, struct exchange *exchange)
{
	struct stp_request *request = &exchange->request;

	(void)client;
	return reply_with(exchange, netlink_answer(&request->netlink, &request->netdevs,
						   &exchange->reply.kernel_follows));
}

static int serve_cm_join(struct client *client, struct exchange *exchange)
{
	return rdma_cm_join(&client->cm_session, client->peer.pid, &exchange->request.netdevs,
			    &exchange->received, &exchange->reply, &exchange->to_send);
}

static int serve_cm_open(struct client *client, struct exchange *exchange)
{
	return rdma_cm_open(client->cm_session, exchange->request.cm_channel, &exchange->received);
}

static int serve_cm_reopen(struct client *client, struct exchange *exchange)
{
	int error = rdma_cm_reopen(exchange->received.fd[0], &exchange->reply, &exchange->to_send);

	/* Before the reply, so that the program's own close() is the channel's last. */
	stp_fds_close(&exchange->received);
	(void)client;
	return error;
}

static int serve_cm(struct client *client, struct exchange *exchange)
{
	return rdma_cm_catch_up(client->cm_session, exchange->request.cm_wants_port);
}

static int serve_umad_open(struct client *client, struct exchange *exchange)
{
	int error = umad_file_open(exchange->received.fd[0], &exchange->request);

	(void)client;
	if (!error)
		stp_fds_take(&exchange->received, 0);
	return error;
}

static int serve_umad(struct client *client, struct exchange *exchange)
{
	(void)client;
	return umad_file_send(exchange->received.fd[0], &exchange->request.umad);
}

static int serve_peer_lid(struct client *client, struct exchange *exchange)
{
	int lid = peer_lid_of(&exchange->request.gid);

	(void)client;
	if (lid < 0)
		return lid;
	exchange->reply.lid = lid;
	return 0;
}

static int serve_remote_clear(struct client *client, struct exchange *exchange)
{
	u32 choice = exchange->request.remote_clear;
	struct stp_pma *pma = totals_pma();

	(void)client;
	if (choice != STP_REMOTE_CLEAR_AS_IS)
		pma->allows_remote_clears = choice == STP_REMOTE_CLEAR_ON;
	exchange->reply.remote_clear =
		pma->allows_remote_clears ? STP_REMOTE_CLEAR_ON : STP_REMOTE_CLEAR_OFF;
	return choice == STP_REMOTE_CLEAR_AS_IS ? 0 : totals_save();
}

static int serve_debug_update(struct client *client, struct exchange *exchange)
{
	(void)client;
	return shared_debug_update(&exchange->request.update);
}

static int serve_tap(struct client *client, struct exchange *exchange)
{
	int id = client->tap_id
			 ? -EISCONN
			 : shared_debug_add_tap(&exchange->request.tap, exchange->received.fd[0]);

	if (id < 0)
		return id;
	stp_fds_take(&exchange->received, 0);
	client->tap_id = id;
	return 0;
}

static int serve_tap_memory(struct client *client, struct exchange *exchange)
{
	int memory = client->is_guest ? -ENOENT : shared_debug_tap_memory(exchange->request.tap_id);

	if (memory < 0)
		return memory;
	exchange->to_send = (struct stp_fds){ 1, { memory } };
	return 0;
}

static int serve_unacknowledged(struct client *client, struct exchange *exchange)
{
	(void)client;
	for (u32 slot = 1; slot <= STP_MAX_CONTEXTS; slot++) {
		const struct context *context = context_in_slot(slot);

		if (context && stp_load_acquire(&context->page->debug_acknowledged) !=
				       shared_debug_current()->number) {
			exchange->reply.process = context->pid;
			return 0;
		}
	}
	return -ENOENT;
}

static const struct service {
	int (*serve)(struct client *client, struct exchange *exchange);
	unsigned int min_fds, max_fds;
	bool needs_context;
	bool for_guests;
} services[] = {
	[STP_REQUEST_INSTANCE] = { serve_instance, 0, 1, false, true },
	[STP_REQUEST_OPEN] = { serve_open, 3, 3, false, true },
	[STP_REQUEST_BLOCK] = { serve_block, 0, 0, true, true },
	[STP_REQUEST_ATTACH] = { serve_attach, 1, 1, true, true },
	[STP_REQUEST_STATUS] = { serve_status, 0, 0, false, false },
	[STP_REQUEST_RDMA_CM_OPEN] = { serve_cm_open, 1, 1, false, true },
	[STP_REQUEST_RDMA_CM] = { serve_cm, 0, 0, false, true },
	[STP_REQUEST_RDMA_CM_JOIN] = { serve_cm_join, 1, 1, false, true },
	[STP_REQUEST_RDMA_CM_REOPEN] = { serve_cm_reopen, 1, 1, false, true },
	[STP_REQUEST_UMAD_OPEN] = { serve_umad_open, 1, 1, false, false },
	[STP_REQUEST_UMAD] = { serve_umad, 1, 1, false, false },
	[STP_REQUEST_PEER_LID] = { serve_peer_lid, 0, 0, false, false },
	[STP_REQUEST_REMOTE_CLEAR] = { serve_remote_clear, 0, 0, false, false },
	[STP_REQUEST_DEBUG_UPDATE] = { serve_debug_update, 0, 0, false, false },
	[STP_REQUEST_TAP] = { serve_tap, 1, 1, false, false },
	[STP_REQUEST_TAP_MEMORY] = { serve_tap_memory, 0, 0, true, true },
	[STP_REQUEST_UNACKNOWLEDGED] = { serve_unacknowledged, 0, 0, false, false },
	[STP_REQUEST_NETLINK] = { serve_netlink, 0, 0, false, false },
	[STP_REQUEST_STORE] = { serve_store, 0, 1, false, true },
	[STP_REQUEST_RESUME] = { serve_open, 4, 4, false, true },
	[STP_REQUEST_WATCH] = { serve_watch, 0, 0, true, true },
	[STP_REQUEST_TREE] = { serve_tree, 1, 1, false, true },
	[STP_REQUEST_VIEWS] = { serve_views, 0, 0, false, true },
};

int request_serve(struct client *client, struct exchange *exchange)
{
	const struct stp_request *request = &exchange->request;
	const struct service *service;

	if (request->version != STP_CONTROL_VERSION)
		return -EPROTO;
	if (request->type >= STP_ARRAY_SIZE(services) || !services[request->type].serve)
		return -EOPNOTSUPP;

	service = &services[request->type];
	if (client->is_guest && !service->for_guests)
		return -EACCES;
	if (exchange->received.count < service->min_fds ||
	    exchange->received.count > service->max_fds)
		return -EINVAL;
	if (service->needs_context && !client->context)
		return -ENOTCONN;
	return service->serve(client, exchange);
}

void client_release(struct client *client)
{
	if (client->cm_session)
		rdma_cm_leave(client->cm_session);
	if (client->tap_id)
		shared_debug_remove_tap(client->tap_id);
	if (client->context)
		context_close(client->context);
	if (client->instance)
		instance_put(client->instance);
}
