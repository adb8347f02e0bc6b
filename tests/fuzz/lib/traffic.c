// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "traffic.h"

#include <string.h>

#include "libstp/engine/transport/multicast.h"
#include "libstp/engine/transport/qp_life.h"
#include "libstp/engine/extensions/placement/placement.h"
#include "libstp/engine/extensions/regions/flush.h"
#include "libstp/engine/extensions/regions/opening.h"
#include "libstp/engine/verbs/windows.h"
#include "tests/sim/lib/long.h"

#define MAX_STEPS   40
#define MAX_EVENTS  4000
#define MAX_LONGS   3
#define MAX_UNITS   8
#define LENGTH_BITS 17
#define REGION_SIZE (8 * KIB)
#define WINDOW_EDGE 64
#define NUM_TAGS    3
#define QKEY	    0x1234
#define EVERY_RIGHT (STP_ACCESS_LOCAL_WRITE | STP_ACCESS_REMOTE)

/* Memory that no peer has been granted. */
struct preserve {
	const u8 *bytes;
	u8 *before;
	u32 length;
};

struct side {
	struct sim_endpoint *end;
	struct side *peer;
	struct sim_buffer *latest; /* still registered, or NULL */
	struct sim_long *latest_long;
	u64 receives_ended;

	struct sim_buffer *behind_window;
	u32 window;

	struct sim_buffer *region;
	struct stp_named named;
	struct stp_named_ops named_ops;
	struct stp_sync sync;
	struct sim_event end_of_sync;
	bool is_syncing;
};

static const struct stp_name region_name = { 3, "log" };
static const struct stp_unit_format unit_format = {
	.header_length = 8,
	.alignment = 4,
	.tag = { 0, 1, false },
	.offset = { 1, 3, false },
	.length = { 4, 3, false },
	.opcode = { 7, 1, false },
	.opcode_mask = 0x80,
};

static struct {
	const struct medium *medium;
	u32 events, longs;
} run;

static bool step_until(u64 deadline)
{
	return run.events < MAX_EVENTS && sim_step(deadline) && ++run.events;
}

bool traffic_step(void)
{
	return step_until(sim_now() + STP_SEC);
}

static void pass_time(u64 duration)
{
	for (u64 deadline = sim_now() + duration; step_until(deadline);)
		;
}

static void check_preserve(void *object)
{
	const struct preserve *preserve = object;

	require(!memcmp(preserve->bytes, preserve->before, preserve->length));
}

static void preserve(const u8 *bytes, u32 length)
{
	u8 *before = memcpy(sim_object(length, NULL), bytes, length);
	struct preserve *preserve = sim_object(sizeof(*preserve), check_preserve);

	*preserve = (struct preserve){ bytes, before, length };
}

static struct sim_buffer *buffer_with(struct side *side, u32 length, u32 access)
{
	struct sim_node *node = side->end->node;
	struct sim_buffer *buffer = sim_buffer_create(node, length);
	struct stp_region region = stp_key_find(&node->engine.keys, buffer->key)->region;

	region.access = access;
	require(!stp_region_reregister(node->pd, &region, buffer->key));
	return buffer;
}

static struct sim_buffer *writable_buffer(struct side *side, u32 length)
{
	return side->latest = buffer_with(side, length, EVERY_RIGHT);
}

static struct sim_buffer *readable_buffer(struct side *side, u32 length)
{
	side->latest = buffer_with(side, length, STP_ACCESS_REMOTE_READ);
	preserve(side->latest->bytes, length);
	return side->latest;
}

/* The engine does not run before the next event, so the caller may still fill in the descriptor. */
static struct stp_send_wqe *post(struct side *side, struct sim_request request)
{
	const struct stp_ring *ring = &side->end->send.requests;
	const struct sim_endpoint *peer = side->peer->end;
	struct stp_send_wqe *wqe = stp_ring_slot(ring, ring->position);

	sim_post_send(side->end, &request);
	if (side->end->qp->type == STP_QP_UD) {
		wqe->ud.address = (struct stp_address){ .gid = peer->node->gid };
		wqe->ud.qpn = peer->qp->qpn;
		wqe->ud.qkey = QKEY;
	}
	return wqe;
}

static bool is_reliable(const struct side *side)
{
	return side->end->qp->type == STP_QP_RC;
}

static void post_receive(struct side *side, struct input *input)
{
	sim_post_receive(side->end, writable_buffer(side, input_size(input, LENGTH_BITS)));
}

static void post_message(struct side *side, struct input *input)
{
	static const u8 opcodes[] = { STP_WR_SEND, STP_WR_SEND_IMM, STP_WR_SEND_INV,
				      STP_WR_WRITE_IMM };
	struct sim_request request = { .opcode = INPUT_PICK(input, opcodes),
				       .immediate = side->peer->window };
	u32 length = input_size(input, LENGTH_BITS);

	request.flags = input_number(input, 1) & (STP_SEND_FENCE | STP_SEND_SOLICITED);
	request.local = readable_buffer(side, length);
	request.remote = writable_buffer(side->peer, length + STP_GRH_SIZE);
	sim_post_receive(side->peer->end, request.remote);
	post(side, request);
}

/* A SEND takes whatever receive there is. A second WRITE may use the write grant of the first. */
static void post_transfer(struct side *side, struct input *input)
{
	static const u8 opcodes[] = { STP_WR_WRITE,	   STP_WR_READ,		STP_WR_FETCH_ADD,
				      STP_WR_COMPARE_SWAP, STP_WR_ATOMIC_WRITE, STP_WR_SEND };
	struct sim_request request = { .opcode = INPUT_PICK(input, opcodes), .swap_or_add = 1 };
	bool sends = request.opcode == STP_WR_WRITE || request.opcode == STP_WR_SEND;
	bool is_atomic = !sends && request.opcode != STP_WR_READ;
	u32 length = is_atomic ? sizeof(u64) : input_size(input, LENGTH_BITS);

	request.local = (sends ? readable_buffer : writable_buffer)(side, length);
	request.remote =
		(input_below(input, 2) ? readable_buffer : writable_buffer)(side->peer, length);
	post(side, request);
	if (input_below(input, 2)) {
		pass_time(input_size(input, 20));
		while (stp_ring_peek(&side->end->send.completions))
			sim_wait(&side->end->send);
		post(side, request);
	}
}

static void post_units(struct side *side, struct input *input)
{
	u8 headers[MAX_UNITS][8];
	u32 count = 1 + input_below(input, MAX_UNITS), starts[MAX_UNITS], length = 0;
	struct sim_buffer *message;

	for (u32 i = 0; i < count; i++) {
		u32 payload = input_size(input, 13);

		headers[i][0] = input_below(input, NUM_TAGS + 1);
		stp_put_be(headers[i] + 1, 3, input_size(input, 13));
		stp_put_be(headers[i] + 4, 4, payload << 8);
		starts[i] = length;
		length += sizeof(headers[i]) + ((payload + 3) & ~3U);
	}
	input_spoil(input, headers, count * sizeof(headers[0]));
	message = buffer_with(side, length, 0);
	for (u32 i = 0; i < count; i++)
		memcpy(message->bytes + starts[i], headers[i], sizeof(headers[i]));
	post_receive(side->peer, input);
	post(side, (struct sim_request){ .opcode = STP_WR_SEND, .local = message });
}

static void change_placement(struct side *side, struct input *input)
{
	struct stp_qp *qp = side->end->qp;

	sim_enter(side->end->node);
	if (qp->sink) {
		stp_placement_withdraw_tag(qp, input_below(input, NUM_TAGS));
		return;
	}
	if (stp_placement_set(qp, &unit_format))
		return;
	for (u32 tag = 0; tag < NUM_TAGS; tag++) {
		const struct sim_buffer *buffer = writable_buffer(side, 16 * KIB >> 3 * tag);
		struct stp_direct_post_tag request = { .tag = tag,
						       .count = 1,
						       .sge = { { buffer->iova, buffer->length,
								  buffer->key } } };

		require(!stp_placement_post_tag(qp, &request));
	}
}

static bool takes_long_transfers(const struct side *side)
{
	const struct stp_qp *qp = side->end->qp;

	return is_reliable(side) && qp->attr.state == STP_QP_RTS &&
	       stp_link_may_be_lossless(qp->route.link);
}

static void post_long(struct side *side, struct input *input)
{
	struct pair pair = { side->end, side->peer->end };
	u32 length = input_size(input, 19), choices = input_number(input, 1);
	struct long_message message;

	if (!takes_long_transfers(side) || !takes_long_transfers(side->peer) ||
	    run.longs++ >= MAX_LONGS)
		return;
	message = long_prepare(pair, length, STP_MIN_LONG_WINDOW, choices & 1 ? 30 * STP_USEC : 0);
	side->latest_long = choices & 2 ? message.send : message.receive;
	if (choices & 4)
		side->latest_long->hole = length / 2;
	long_post(message.receive);
	long_post(message.send);
}

static void cancel_long(struct side *side, struct input *input)
{
	const struct sim_long *end = side->latest_long;

	(void)input;
	if (!end)
		return;
	sim_enter(end->self->node);
	stp_long_cancel(end->self->qp, end->request.wr_id);
}

/* The first time that it is asked for, the peer binds it. */
static void use_window(struct side *side, struct input *input)
{
	const u32 size = REGION_SIZE - 2 * WINDOW_EDGE;
	struct side *owner = side->peer;
	struct stp_send_wqe *wqe;

	if (owner->window) {
		struct sim_request request = {
			.opcode = STP_WR_WRITE,
			.local = readable_buffer(side, size - input_size(input, 12)),
			.remote = owner->behind_window,
			.remote_offset = WINDOW_EDGE,
			.key_damage = owner->behind_window->key ^ owner->window,
		};

		post(side, request);
		return;
	}
	owner->behind_window =
		buffer_with(owner, REGION_SIZE, STP_ACCESS_LOCAL_WRITE | STP_ACCESS_MW_BIND);
	preserve(owner->behind_window->bytes, WINDOW_EDGE);
	preserve(owner->behind_window->bytes + WINDOW_EDGE + size, WINDOW_EDGE);
	require(!stp_window_create(owner->end->node->pd, STP_KEY_WINDOW_2, &owner->window));
	wqe = post(owner,
		   (struct sim_request){ .opcode = STP_WR_BIND_MW, .immediate = owner->window });
	wqe->rkey = owner->window;
	wqe->bind.address = owner->behind_window->iova + WINDOW_EDGE;
	wqe->bind.length = size;
	wqe->bind.region = owner->behind_window->key;
	wqe->bind.access = STP_ACCESS_REMOTE;
}

static void open_region(struct side *side, struct input *input)
{
	struct stp_direct_open_region open = { region_name, .is_first = input_below(input, 2) };

	sim_enter(side->end->node);
	if (!stp_opening_poll(side->end->qp, &open) && run.medium->map)
		run.medium->map(side->end->qp, open.ticket);
}

static void flush_region(struct side *side, struct input *input)
{
	struct sim_request request = { .opcode = STP_WR_FLUSH, .remote = side->peer->region };

	if (!is_reliable(side))
		return;
	request.immediate = input_number(input, 1);
	post(side, request)->flush.length = input_size(input, 14);
}

static void close_region(struct side *side, struct input *input)
{
	(void)input;
	sim_enter(side->end->node);
	stp_named_drain(&side->named);
}

static bool begin_sync(struct stp_named *named, const struct stp_sync *sync)
{
	struct side *side = stp_container_of(named, struct side, named);

	require(sync->offset <= REGION_SIZE && sync->length <= REGION_SIZE - sync->offset);
	if (side->is_syncing)
		return false;
	side->is_syncing = true;
	side->sync = *sync;
	sim_schedule(&side->end_of_sync, sim_now() + STP_MSEC);
	return true;
}

static void end_sync(struct sim_event *event)
{
	struct side *side = stp_container_of(event, struct side, end_of_sync);

	side->is_syncing = false;
	stp_flush_finish(sim_enter(side->end->node), &side->named, &side->sync, true);
}

static void deregister(struct side *side, struct input *input)
{
	(void)input;
	if (side->latest)
		sim_deregister(side->latest);
	side->latest = NULL;
}

/* Only the simulator's own link knows what to do about it. */
static void unmap(struct side *side, struct input *input)
{
	(void)input;
	if (side->latest && !run.medium->share)
		side->latest->is_unmapped = true;
}

static void wait_a_while(struct side *side, struct input *input)
{
	(void)side;
	pass_time(STP_USEC << input_below(input, 22));
}

static void damage(struct side *side, struct input *input)
{
	(void)side;
	run.medium->damage(input);
}

static void modify(struct sim_endpoint *end, enum stp_qp_state state, u32 mask)
{
	end->attr.state = state;
	require(!stp_qp_modify(end->qp, &end->attr, STP_ATTR_STATE | mask));
}

static void connect_unreliable(struct sim_endpoint *end, const struct sim_endpoint *peer)
{
	const u32 way = STP_ATTR_ADDRESS | STP_ATTR_PATH_MTU | STP_ATTR_DEST_QPN | STP_ATTR_RQ_PSN;
	bool is_ud = end->qp->type == STP_QP_UD;
	struct stp_gid group = end->node->gid;

	group.raw[0] = 0xff; /* one edit away */
	require(!is_ud || !stp_multicast_attach(end->qp, &group));
	end->attr.address.gid = peer->node->gid;
	end->attr.dest_qpn = peer->qp->qpn;
	end->attr.rq_psn = peer->attr.sq_psn;
	end->attr.qkey = QKEY;
	modify(end, STP_QP_INIT,
	       STP_ATTR_PKEY_INDEX | STP_ATTR_PORT | (is_ud ? STP_ATTR_QKEY : STP_ATTR_ACCESS));
	modify(end, STP_QP_RTR, is_ud ? 0 : way);
	modify(end, STP_QP_RTS, STP_ATTR_SQ_PSN);
}

static void change_type(struct sim_endpoint *end, enum stp_qp_type type)
{
	struct stp_qp_init init = {
		.pd = end->node->pd,
		.send_cq = end->send.cq,
		.recv_cq = end->receive.cq,
		.caps = { SIM_QUEUE_DEPTH, SIM_QUEUE_DEPTH, SIM_MAX_PIECES, SIM_MAX_PIECES,
			  SIM_MAX_INLINE },
		.qpn = end->qp->qpn,
		.type = type,
	};

	require(!stp_qp_destroy(end->qp) && !stp_qp_create(&init, &end->qp));
	stp_ring_attach(&end->send.requests, stp_ring_map(&end->qp->sq.ring));
	stp_ring_attach(&end->receive.requests, stp_ring_map(&end->qp->rq->ring));
}

static void open_side(struct side *side, struct sim_node *node, enum stp_qp_type type)
{
	side->end = sim_endpoint_create(node);
	if (type != STP_QP_RC)
		change_type(side->end, type);
	side->region = sim_buffer_create(node, REGION_SIZE);
	side->named_ops = (struct stp_named_ops){ begin_sync, run.medium->share };
	side->named = (struct stp_named){ .ops = &side->named_ops, .is_durable = true };
	sim_event_init(&side->end_of_sync, end_sync);
	require(!stp_named_add(node->pd, side->region->key, &region_name, &side->named));
}

/* Long receives have a queue of their own, so they may overtake the others. */
static void check_completions(struct side *side)
{
	struct sim_queue *sends = &side->end->send, *receives = &side->end->receive;
	const struct stp_cqe *cqe;

	while (sends->completed != sends->posted)
		sim_wait(sends);
	require(!stp_ring_peek(&sends->completions));
	for (; (cqe = stp_ring_peek(&receives->completions)); receives->completed++) {
		u32 number = cqe->wr_id;

		require(number < receives->posted && !(side->receives_ended >> number & 1));
		side->receives_ended |= 1ULL << number;
		stp_ring_consume(&receives->completions, 1);
	}
	require(receives->completed == receives->posted);
}

static void conclude(struct side sides[NUM_SIDES])
{
	pass_time(STP_SEC);
	for (u32 i = 0; i < NUM_SIDES; i++)
		sim_set_state(sides[i].end, STP_QP_ERR);
	SIM_AWAIT(sim_is_idle());
	for (u32 i = 0; i < NUM_SIDES; i++) {
		check_completions(&sides[i]);
		stp_named_remove(&sides[i].named);
		stp_multicast_detach_all(sides[i].end->qp);
	}
}

void traffic_run(struct input *input, struct sim_node *nodes[NUM_SIDES],
		 const struct medium *medium)
{
	static const u8 types[] = { STP_QP_RC, STP_QP_RC, STP_QP_RC, STP_QP_RC,
				    STP_QP_RC, STP_QP_RC, STP_QP_UC, STP_QP_UD };
	static void (*const steps[])(struct side *, struct input *) = {
		post_message, post_transfer, post_receive, post_units,	change_placement,
		post_long,    cancel_long,   use_window,   open_region, flush_region,
		deregister,   wait_a_while,  wait_a_while, damage,	damage,
		damage,	      damage,	     close_region, unmap,
	};
	enum stp_qp_type type = INPUT_PICK(input, types);
	u32 choices = input_number(input, 1);
	struct side sides[NUM_SIDES] = { { .peer = &sides[1] }, { .peer = &sides[0] } };

	run.medium = medium;
	run.events = run.longs = 0;
	for (u32 i = 0; i < NUM_SIDES; i++) {
		open_side(&sides[i], nodes[i], type);
		if (choices & 1)
			sides[i].end->attr.sq_psn = STP_24_BITS - 2;
		if (choices & 2)
			sides[i].end->attr.max_reads = sides[i].end->attr.max_dest_reads = 1;
		sides[i].end->attr.rnr_retry = choices & 4 ? 7 : 2;
	}
	for (u32 i = 0; i < NUM_SIDES; i++)
		(type == STP_QP_RC ? sim_connect : connect_unreliable)(sides[i].end,
								       sides[i].peer->end);
	if (!(choices & 8))
		pass_time(STP_SEC);
	for (u32 i = 0; i < MAX_STEPS && input->left; i++) {
		u32 choice = input_number(input, 1);

		steps[choice / NUM_SIDES % STP_ARRAY_SIZE(steps)](&sides[choice % NUM_SIDES],
								  input);
	}
	conclude(sides);
}
