// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "shm.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host.h"
#include "libstp/engine/verbs/qp.h"
#include "wrap.h"

struct sim_side sim_sides[2];

static struct stp_shm_area areas[2];
static struct stp_context_page page;
static const struct stp_link_ops *tx_ring_ops;

void sim_sides_poll_soon(void)
{
	for (struct sim_side *side = sim_sides; side != sim_sides + 2; side++)
		sim_schedule(&side->poll,
			     sim_now() + STP_USEC + sim_below(side->node->config.latency));
}

static void poll_peers(struct sim_event *event)
{
	struct sim_side *side = stp_container_of(event, struct sim_side, poll);

	if (side->node->is_dead || side->node->is_stopped)
		return;
	sim_enter(side->node);
	if (!side->is_stalled && stp_shm_peers_poll(&side->peers))
		sim_sides_poll_soon();
}

/* libstp/user/shm takes a span's address for a pointer, which the simulator's is not. */
static bool resolve(const struct stp_span *spans, u32 count, struct stp_span resolved[STP_MAX_SGE])
{
	bool is_mapped = true;

	assert_in_range(count, 0, STP_MAX_SGE);
	for (u32 i = 0; i < count; i++) {
		resolved[i] = spans[i];
		resolved[i].address = (uintptr_t)sim_span_bytes(&spans[i]);
		is_mapped &= resolved[i].address != 0;
	}
	return is_mapped;
}

static struct stp_room room(struct stp_link *link)
{
	return tx_ring_ops->room(link);
}

static void note_batch(const struct stp_link *link)
{
	struct sim_side *side = &sim_sides[link != &sim_sides[0].other.tx_ring->link];

	side->batches_sent++;
	side->node->sent_frames++;
	sim_sides_poll_soon();
}

static u32 send_packets(const struct stp_route *route, const struct stp_qp *qp,
			const struct stp_packet *packets, u32 count)
{
	static struct stp_span spans[STP_TX_PACKETS][STP_MAX_SGE];
	struct stp_packet resolved[STP_TX_PACKETS];
	u32 sound;

	for (sound = 0; sound < count; sound++) {
		const struct stp_packet *packet = &packets[sound];

		resolved[sound] = *packet;
		if (!packet->length || packet->form == STP_PAYLOAD_BYTES)
			continue;
		if (!resolve(packet->spans, packet->num_spans, spans[sound]))
			break;
		resolved[sound].spans = spans[sound];
	}
	note_batch(route->link);
	return tx_ring_ops->send(route, qp, resolved, sound);
}

static bool write_at_once(struct stp_qp *qp, const struct stp_packet *write)
{
	return tx_ring_ops->write(qp, write);
}

static bool send_fast_path(struct stp_qp *qp)
{
	struct sim_side *side = sim_side_of(qp->engine);
	const struct stp_ring *ring = &side->other.tx_ring->ring;
	u32 position = ring->position;
	bool is_done = tx_ring_ops->fast_path(qp);

	side->fast_path_slots += ring->position - position;
	if (ring->position != position)
		note_batch(qp->route.link);
	return is_done;
}

WRAP(int, stp_host_pull, struct stp_engine *engine, const struct stp_packet *packet,
     const struct stp_span *spans, u32 count)
{
	struct stp_span resolved[STP_MAX_SGE];

	(void)engine;
	resolve(spans, count, resolved);
	return stp_rx_ring_pull(packet, resolved, count);
}

WRAP(int, stp_host_pull_part, struct stp_engine *engine, const struct stp_packet *packet,
     u32 offset, const struct stp_span *spans, u32 count)
{
	struct stp_span resolved[STP_MAX_SGE];

	(void)engine;
	resolve(spans, count, resolved);
	return stp_rx_ring_pull_part(packet, offset, resolved, count);
}

WRAP(void, stp_host_revoke, struct stp_engine *engine, const struct stp_qp *qp, u32 key)
{
	struct sim_side *side = sim_side_of(engine);

	if (side)
		stp_shm_peers_revoke(&side->peers, qp, key);
	else
		__real_stp_host_revoke(engine, qp, key);
}

WRAP(int, stp_host_get_route, const struct stp_qp *qp, const struct stp_address *address, u32 qpn,
     struct stp_route *route)
{
	struct sim_side *side = sim_side_of(qp->engine);

	if (!side)
		return __real_stp_host_get_route(qp, address, qpn, route);
	*route = (struct stp_route){
		.ends = { .source = side->node->gid, .destination = address->gid },
		.port_mtu = stp_roce_mtu(side->node->config.mtu),
	};
	side->node->routes++;
	return stp_shm_peers_get_route(&side->peers, side->other.id, false, route);
}

static bool is_silent(struct stp_link *link)
{
	return sim_sides[link == &sim_sides[0].other.tx_ring->link].node->is_dead ||
	       tx_ring_ops->is_silent(link);
}

static void open_side(u32 index, const struct sim_sharing *sharing)
{
	static const struct stp_link_ops ops[] = {
		{ .room = room,
		  .send = send_packets,
		  .is_silent = is_silent,
		  .write = write_at_once,
		  .fast_path = send_fast_path },
		{ .room = room,
		  .send = send_packets,
		  .is_silent = is_silent,
		  .write = write_at_once },
	};
	struct sim_side *side = &sim_sides[index];
	struct stp_shm_peer *other = &side->other;

	free(other->tx_ring);
	*side = (struct sim_side){
		.node = sim_node_create(&sharing->config),
		.peers.own_page = &page,
		.other = { .id = 2 - index,
			   .process = { .page = &page,
					.is_known = true,
					.doorbell = -1,
					.thread = sharing->can_copy ? gettid() : 0 } },
	};
	sim_event_init(&side->poll, poll_peers);
	stp_list_init(&side->peers.list);
	stp_list_append(&side->peers.list, &other->node);
	memset(&areas[index], 0, sizeof(areas[index]));
	stp_rx_ring_open(&other->rx_ring, &side->node->engine, &other->process, &areas[index],
			 other->id);
	other->tx_ring = stp_tx_ring_create(&side->node->engine, &other->process, &areas[!index],
					    &side->peers.widths, sharing->config.threshold);
	assert_non_null(other->tx_ring);
	other->rx_ring.origin.link = &other->tx_ring->link;
	other->tx_ring->has_way_back = true;
	tx_ring_ops = other->tx_ring->link.ops;
	other->tx_ring->link.ops = &ops[sharing->lacks_fast_path];
}

static void forget_nodes(void *object)
{
	(void)object;
	sim_sides[0].node = NULL;
	sim_sides[1].node = NULL;
}

void sim_share_host(const struct sim_sharing *sharing)
{
	if (!page.thread_id)
		assert_int_equal(pthread_mutex_lock(&page.alive), 0);
	page.thread_id = gettid();
	page.wakeup = sharing->is_asleep ? STP_WAKEUP_ASLEEP : STP_WAKEUP_POLLED;
	sim_object(1, forget_nodes);
	open_side(0, sharing);
	open_side(1, sharing);
}
