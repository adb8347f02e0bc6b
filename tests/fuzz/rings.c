// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A local peer's shared memory: two simulated programs talk through real channels, and the input
 * writes anywhere in them, between the engines' steps and during a copy.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/traffic.h"
#include "lib/wrap.h"
#include "libstp/core/qp.h"
#include "libstp/local/leases.h"
#include "libstp/os/shm.h"
#include "tests/sim/lib/host.h"

static struct context {
	struct sim_node *node;
	struct stp_peers peers;
	struct stp_peer other;
	struct sim_event poll;
} contexts[NUM_SIDES];

static struct stp_channel *channels[NUM_SIDES];
static struct stp_context_page *page;
static int region_memory;

static const struct stp_link_ops *outbox_ops;
static u32 batches_sent;
static struct input *during_copy;

static struct context *context_of(const struct stp_engine *engine)
{
	return &contexts[engine != &contexts[0].node->engine];
}

static void poll_soon(void)
{
	for (u32 i = 0; i < NUM_SIDES; i++)
		sim_schedule(&contexts[i].poll, sim_now() + STP_USEC);
}

static void poll_peers(struct sim_event *event)
{
	struct context *context = stp_container_of(event, struct context, poll);

	sim_enter(context->node);
	if (stp_peers_poll(&context->peers))
		poll_soon();
}

static void scribble(struct input *input)
{
	u32 choices = input_number(input, 1), to = choices & 1;
	struct stp_channel *channel = channels[to];
	u32 position = contexts[to].other.inbox.ring.position + input_size(input, 2);
	struct stp_slot *slot = &channel->slots[position % STP_CHANNEL_SLOTS];

	switch (choices >> 1 & 7) {
	case 0:
		input_spoil(input, channel, offsetof(struct stp_channel, permits));
		break;
	case 1:
		input_spoil(input, channel->permits, sizeof(channel->permits));
		break;
	case 2:
		input_spoil(input, &channel->header, sizeof(channel->header));
		break;
	case 3:
		input_spoil(input, channel->shares, 2 * sizeof(channel->shares[0]));
		break;
	case 4:
		input_spoil(input, channel->arena + slot->arena_offset % (STP_ARENA_SIZE - 256),
			    256);
		break;
	case 5:
		slot->kind = input_below(input, 4);
		if (input_below(input, 2))
			slot->arena_offset = input_size(input, 32);
		else
			slot->length = input_size(input, 21);
		break;
	case 6:
		*slot = channel->slots[(position - input_below(input, 8)) % STP_CHANNEL_SLOTS];
		slot->stamp = position + 1;
		/* fall through */
	default:
		input_spoil(input, slot, sizeof(*slot));
	}
	poll_soon();
}

static void damage(struct input *input)
{
	u32 choices = input_number(input, 1), awaited = batches_sent + choices % 8;

	if (choices & 8) {
		for (during_copy = input; during_copy && traffic_step();)
			;
		during_copy = NULL;
		return;
	}
	while (batches_sent != awaited && traffic_step())
		;
	scribble(input);
}

/* libstp/local takes a span's address for a pointer, which the simulator's is not. */
static const struct stp_span *resolve(const struct stp_span *spans, u32 count,
				      struct stp_span resolved[STP_MAX_SGE])
{
	require(count <= STP_MAX_SGE);
	for (u32 i = 0; i < count; i++) {
		resolved[i] = spans[i];
		resolved[i].address = (uintptr_t)sim_span_bytes(&spans[i]);
	}
	return resolved;
}

static struct stp_room room(struct stp_link *link)
{
	return outbox_ops->room(link);
}

static u32 send_packets(const struct stp_route *route, const struct stp_qp *qp,
			const struct stp_packet *packets, u32 count)
{
	static struct stp_span spans[STP_TX_PACKETS][STP_MAX_SGE];
	struct stp_packet resolved[STP_TX_PACKETS];

	for (u32 i = 0; i < count; i++) {
		resolved[i] = packets[i];
		if (packets[i].length && packets[i].form != STP_PAYLOAD_BYTES)
			resolved[i].spans =
				resolve(packets[i].spans, packets[i].num_spans, spans[i]);
	}
	batches_sent++;
	poll_soon();
	return outbox_ops->send(route, qp, resolved, count);
}

static bool write_at_once(const struct stp_route *route, const struct stp_packet *write)
{
	return outbox_ops->write(route, write);
}

WRAP(int, stp_host_pull, struct stp_engine *engine, const struct stp_packet *packet,
     const struct stp_span *spans, u32 count)
{
	struct stp_span resolved[STP_MAX_SGE];

	(void)engine;
	return stp_inbox_pull(packet, resolve(spans, count, resolved), count);
}

WRAP(int, stp_host_pull_part, struct stp_engine *engine, const struct stp_packet *packet,
     u32 offset, const struct stp_span *spans, u32 count)
{
	struct stp_span resolved[STP_MAX_SGE];

	(void)engine;
	return stp_inbox_pull_part(packet, offset, resolve(spans, count, resolved), count);
}

WRAP(void, stp_host_revoke, struct stp_engine *engine, const struct stp_qp *qp, u32 key)
{
	stp_peers_revoke(&context_of(engine)->peers, qp, key);
}

WRAP(int, stp_host_get_route, struct stp_engine *engine, enum stp_qp_type type,
     const struct stp_address *address, u32 qpn, struct stp_route *route)
{
	int error = __real_stp_host_get_route(engine, type, address, qpn, route);
	struct context *context = context_of(engine);

	return error ? error : stp_peers_get_route(&context->peers, context->other.id, route);
}

/* The other process goes on while this one copies. memset() has the sanitizer check our list. */
WRAP(int, stp_process_read, struct stp_process *process, struct stp_iovecs ours,
     struct stp_iovecs theirs, u32 length)
{
	if (during_copy)
		scribble(during_copy);
	during_copy = NULL;
	if (sim_below(2))
		stp_outbox_help(contexts[process == &contexts[0].other.process].other.outbox);
	for (u32 i = 0; i < ours.count; i++)
		memset(ours.iov[i].iov_base, 0, ours.iov[i].iov_len);
	return __real_stp_process_read(process, ours, theirs, length);
}

/* Where a peer has its own memory written is its own affair, and here that memory is ours too. */
WRAP(int, stp_process_write, struct stp_process *process, struct stp_iovecs ours,
     struct stp_iovecs theirs, u32 length)
{
	static u8 sink[STP_LOCAL_REFERENCE];
	u64 offered = 0, room = 0;

	(void)process;
	require(length <= sizeof(sink));
	for (u32 i = 0; i < ours.count; offered += ours.iov[i++].iov_len)
		memcpy(sink, ours.iov[i].iov_base, ours.iov[i].iov_len);
	for (u32 i = 0; i < theirs.count; i++)
		room += theirs.iov[i].iov_len;
	require(offered == length);
	return room == length ? 0 : -EFAULT;
}

/* With one thread, no copy is ever under way. */
WRAP(void, stp_process_wait, const struct stp_process *process, const s32 *thread, const u32 *word,
     u32 value)
{
	(void)process, (void)thread, (void)word, (void)value;
}

WRAP(void, stp_process_stop_writer, const struct stp_process *process, const s32 *thread,
     const u32 *word, u32 value, struct iovec *pieces, u32 count)
{
	(void)process, (void)thread, (void)word, (void)value, (void)pieces, (void)count;
}

static u32 share(struct stp_named *named, const struct stp_qp *qp, u32 access)
{
	return stp_lease_issue(qp, named->entry->key, access, region_memory);
}

static void map(const struct stp_qp *qp, u32 ticket)
{
	struct stp_direct_map_region request = { .ticket = ticket };

	if (!stp_lease_take(&context_of(qp->engine)->peers, qp, &request))
		close(request.memory);
}

static void open_context(u32 side, bool can_copy)
{
	static const struct stp_link_ops resolving_ops = { room, send_packets, write_at_once };
	struct sim_config config = sim_default_config();
	struct context *context = &contexts[side];
	struct stp_peer *other = &context->other;

	*context = (struct context){
		.node = sim_node_create(&config),
		.peers.own_page = page,
		.other = { .id = 2 - side, .process = { page, -1, 0, can_copy ? gettid() : 0 } },
	};
	sim_event_init(&context->poll, poll_peers);
	stp_list_init(&context->peers.list);
	stp_list_append(&context->peers.list, &other->node);
	memset(channels[side], 0, sizeof(*channels[side]));
	stp_inbox_open(&other->inbox, &context->node->engine, &other->process, channels[side],
		       other->id);
	other->outbox = stp_outbox_create(&context->node->engine, &other->process, channels[!side],
					  4 * KIB);
	require(other->outbox);
	outbox_ops = other->outbox->link.ops;
	other->outbox->link.ops = &resolving_ops;
}

void fuzz_prepare(void)
{
	page = sim_calloc(sizeof(*page));
	page->thread_id = gettid();
	require(!pthread_mutex_lock(&page->alive));
	region_memory = stp_shm_create("region", KIB);
	require(region_memory >= 0);
	for (u32 i = 0; i < NUM_SIDES; i++) {
		channels[i] = aligned_alloc(_Alignof(struct stp_channel), sizeof(*channels[i]));
		require(channels[i]);
	}
}

void fuzz_one(struct input *input)
{
	static const struct medium shared_memory = { damage, share, map };
	u32 choices = input_number(input, 1);

	sim_begin(1);
	page->attention = choices & 1 ? STP_ATTENTION_ASLEEP : STP_ATTENTION_POLLED;
	for (u32 i = 0; i < NUM_SIDES; i++)
		open_context(i, !(choices & 2));
	traffic_run(input, (struct sim_node *[]){ contexts[0].node, contexts[1].node },
		    &shared_memory);
	sim_end();
	for (u32 i = 0; i < NUM_SIDES; i++)
		free(contexts[i].other.outbox);
}
