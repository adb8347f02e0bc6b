// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Directed placement in the simulator. */
#include <string.h>

#include "libstp/engine/extensions/placement/placement.h"
#include "model.h"
#include "tests/sim/lib/host.h"
#include "tests/sim/lib/pair.h"
#include "tests/sim/lib/tap.h"

#define HEADER	    48
#define HEADER_ROOM ((u32)STPDV_UNIT_SPACE(HEADER))

struct rig {
	struct pair pair;
	struct unit_model model;
	struct sim_buffer *buffers[MODEL_TAGS];
};

struct delivery {
	struct sim_buffer *message, *receive;
	u8 *expected;
	u32 used;
};

static int set_format(const struct rig *rig)
{
	struct stp_unit_format format;

	_Static_assert(sizeof(format) + sizeof(u64) == sizeof(rig->model.format), "they differ");
	memcpy(&format, &rig->model.format.header_length, sizeof(format));
	return stp_placement_set(rig->pair.server->qp, &format);
}

static void post_tag(const struct rig *rig, u32 index)
{
	const struct sim_buffer *buffer = rig->buffers[index];
	struct stp_direct_post_tag request = { .tag = rig->model.tags[index].value };
	u32 offset = 0;

	request.count = SIM_PICK(1, 3, STP_MAX_SGE);
	for (u32 i = 0; i < request.count; offset += request.sge[i++].length) {
		u32 share = (buffer->length - offset) / (request.count - i);

		request.sge[i] = (struct stp_sge){ buffer->iova + offset, share, buffer->key };
	}
	assert_int_equal(stp_placement_post_tag(rig->pair.server->qp, &request), 0);
}

static struct rig *rig_open(struct sim_config config, const struct stpdv_placement_attr *format)
{
	struct rig *rig = sim_object(sizeof(*rig), NULL);

	rig->pair = pair_open(&config);
	model_init(&rig->model, sim_random(), format);
	assert_int_equal(set_format(rig), 0);
	for (u32 i = 0; i < MODEL_TAGS; i++) {
		rig->buffers[i] =
			sim_buffer_create(rig->pair.server->node, rig->model.tags[i].length);
		rig->model.tags[i].bytes = sim_snapshot(rig->buffers[i]);
		post_tag(rig, i);
	}
	return rig;
}

static void check_buffers(const struct rig *rig)
{
	for (u32 i = 0; i < MODEL_TAGS; i++)
		assert_same_bytes(rig->buffers[i]->bytes, rig->model.tags[i].bytes,
				  rig->buffers[i]->length);
}

static struct sim_buffer *any_message(struct rig *rig, u32 most)
{
	struct sim_buffer *message = sim_buffer_create(rig->pair.client->node, most);

	message->length = model_compose(&rig->model, message->bytes, most);
	return message;
}

/* Of `count` units, each for the whole of the first tag's `length` bytes. */
static struct sim_buffer *plain_message(struct rig *rig, u32 count, u32 length)
{
	struct sim_buffer *message =
		sim_buffer_create(rig->pair.client->node, count * (HEADER + length));

	for (u32 at = 0; at < message->length;)
		at += model_put_header(&rig->model, message->bytes + at, rig->model.tags[0].value,
				       0, length);
	return message;
}

/* The receive is exactly as long as it has to be. */
static struct delivery foresee(struct rig *rig, struct sim_buffer *message)
{
	u32 size = model_receive_size(&rig->model, message->length);
	struct delivery delivery = { .message = message,
				     .receive = sim_buffer_create(rig->pair.server->node, size) };

	delivery.expected = sim_snapshot(delivery.receive);
	delivery.used =
		model_apply(&rig->model, message->bytes, message->length, delivery.expected);
	delivery.receive->length = delivery.used;
	return delivery;
}

static void post(const struct rig *rig, const struct delivery *delivery)
{
	struct sim_request request = { .opcode = STP_WR_SEND_IMM,
				       .local = delivery->message,
				       .immediate = delivery->used };

	sim_post_receive(rig->pair.server, delivery->receive);
	sim_post_send(rig->pair.client, &request);
}

static void finish(const struct rig *rig, const struct delivery *delivery)
{
	struct stp_cqe cqe = sim_wait(&rig->pair.server->receive);

	assert_int_equal(cqe.status, STP_WC_SUCCESS);
	assert_int_equal(cqe.length, delivery->used);
	assert_int_equal(cqe.immediate, delivery->used);
	assert_same_bytes(delivery->receive->bytes, delivery->expected, delivery->used);
	expect_status(&rig->pair.client->send, SUCCESS);
}

static void deliver(struct rig *rig, struct sim_buffer *message)
{
	struct delivery delivery = foresee(rig, message);

	post(rig, &delivery);
	finish(rig, &delivery);
	check_buffers(rig);
}

static void rig_close(const struct rig *rig)
{
	pair_expect_quiet(rig->pair);
	check_buffers(rig);
	assert_int_equal(rig->pair.server->node->peers.held_bytes, 0);
}

static void add_faults(const struct rig *rig)
{
	struct sim_path *path = &rig->pair.server->node->config.path;

	path->loss = SIM_PICK(0, PERCENT / 4, 3 * PERCENT);
	path->duplication = SIM_PICK(0, 5 * PERCENT);
	path->reordering = SIM_PICK(0, 5 * PERCENT);
	path->lateness = SIM_PICK(10, 300) * STP_USEC;
	rig->pair.client->node->config.path = *path;
}

SIM_TEST(any_units_land_as_the_model_says, NUM_MODES * 2 * 6)
{
	struct sim_config config = config_of_any_mode();
	struct delivery deliveries[8];
	const u64 *seen;
	struct rig *rig;

	config.budget = SIM_PICK(64 * KIB, config.budget);
	rig = rig_open(config, sim_variant(2) ? &iscsi_format : NULL);
	add_faults(rig);
	for (u32 i = 0; i < STP_ARRAY_SIZE(deliveries); i++) {
		u32 most = SIM_PICK(100, 5 * KIB, 100 * KIB, 400 * KIB);

		deliveries[i] = foresee(rig, any_message(rig, sim_below(most)));
		post(rig, &deliveries[i]);
	}
	for (u32 i = 0; i < STP_ARRAY_SIZE(deliveries); i++)
		finish(rig, &deliveries[i]);
	rig_close(rig);
	seen = rig->model.seen;
	assert_int_equal(COUNTER(rig->pair.server->node, UNITS_PLACED), seen[STPDV_UNIT_PLACED]);
	assert_int_equal(COUNTER(rig->pair.server->node, UNITS_REFUSED),
			 seen[STPDV_UNIT_UNKNOWN_TAG] + seen[STPDV_UNIT_OUT_OF_RANGE] +
				 seen[STPDV_UNIT_TRUNCATED]);
}

/* Offers a stretch of the message, as bytes or as a reference that may fail halfway. */
static enum stp_verdict offer(const struct rig *rig, const struct delivery *delivery, u32 offset,
			      u32 length, u32 *used)
{
	struct stp_packet packet = { .form = SIM_PICK(STP_PAYLOAD_BYTES, STP_PAYLOAD_REFERENCE),
				     .bytes = delivery->message->bytes + offset,
				     .length = length };

	packet.traits = offset + length == delivery->message->length ? STP_IS_LAST : 0;
	return stp_units_take(rig->pair.server->qp, &packet, offset, used);
}

SIM_TEST(a_message_may_be_cut_anywhere_and_a_pull_may_fail, 2 * 40)
{
	struct rig *rig = rig_open(sim_default_config(), sim_variant(2) ? &iscsi_format : NULL);
	struct delivery delivery = foresee(rig, any_message(rig, 400 * KIB));
	struct stp_sge sge = { delivery.receive->iova, delivery.used, delivery.receive->key };
	struct stp_buffer receive = { &sge, rig->pair.server->node->pd, 1, STP_ACCESS_LOCAL_WRITE };
	u32 most = SIM_PICK(60, 3 * KIB, MIB), used = 0;

	rig->pair.server->qp->responder.receive.buffer = receive;
	sim_host.refusals = 10 * PERCENT;
	for (u32 offset = 0; offset < delivery.message->length;) {
		u32 length = stp_min(sim_below(most), delivery.message->length - offset);
		enum stp_verdict verdict = offer(rig, &delivery, offset, length, &used);

		assert_true(verdict == STP_ACCEPTED || verdict == STP_TRY_AGAIN);
		offset += verdict == STP_ACCEPTED ? length : 0;
	}
	assert_int_equal(used, delivery.used);
	assert_same_bytes(delivery.receive->bytes, delivery.expected, used);
	check_buffers(rig);
}

SIM_TEST(with_no_loss_nothing_is_staged_and_the_link_is_full, NUM_SCHEDULED_MODES)
{
	struct rig *rig = rig_open(config_of_scheduled_mode(), &iscsi_format);
	struct sim_buffer *message = plain_message(rig, 1024, 8 * KIB);
	u64 start = sim_now();

	deliver(rig, message);
	assert_in_range(sim_now() - start, 0, sim_duration(message->length, 10 * GBIT) * 5 / 4);
	assert_int_equal(COUNTER(rig->pair.server->node, EARLY_BYTES), 0);
	assert_int_equal(COUNTER(rig->pair.server->node, SCHEDULED_TRANSFERS), 1);
	rig_close(rig);
}

SIM_TEST(one_lost_packet_costs_one_packet, NUM_SCHEDULED_MODES * 2)
{
	struct rig *rig = rig_open(config_of_scheduled_mode(), &iscsi_format);
	struct tap *tap = tap_open();

	tap_make_hole(tap, rig->pair.client, sim_variant(2) ? 0 : 50 * KIB, 1);
	deliver(rig, plain_message(rig, 100, 3000));
	assert_in_range(COUNTER(rig->pair.client->node, REPAIRED_BYTES), 1, 1444);
	assert_true(COUNTER(rig->pair.server->node, EARLY_BYTES) > 0);
	rig_close(rig);
}

SIM_TEST(what_waits_behind_a_hole_is_bounded_by_the_budget, NUM_SCHEDULED_MODES * 2)
{
	struct sim_config config = config_of_scheduled_mode();
	const struct stp_peers *peers;
	struct delivery delivery;
	struct tap *tap;
	struct rig *rig;
	u32 most = 0;

	config.budget = 128 * KIB;
	rig = rig_open(config, &iscsi_format);
	peers = &rig->pair.server->node->peers;
	tap = tap_open();
	tap_make_hole(tap, rig->pair.client, 100 * KIB, 10);
	delivery = foresee(rig, plain_message(rig, 20, 100 * KIB));
	post(rig, &delivery);
	while (tap->hole_drops && sim_step(STP_NEVER - 1))
		most = stp_max(most, peers->held_bytes);
	assert_in_range(most, config.budget / 4, 5 * config.budget / 2);
	assert_int_equal(set_format(rig), -EBUSY);
	if (sim_variant(2)) {
		sim_set_state(rig->pair.server, STP_QP_ERR);
		expect_status(&rig->pair.server->receive, WR_FLUSH_ERR);
		SIM_AWAIT(!peers->held_bytes);
		return;
	}
	finish(rig, &delivery);
	rig_close(rig);
}

SIM_TEST(units_and_writes_keep_their_order, NUM_MODES * 4)
{
	struct rig *rig = rig_open(config_of_any_mode(), &iscsi_format);
	struct sim_request write = { .opcode = STP_WR_WRITE, .remote = rig->buffers[0] };
	struct delivery deliveries[4];

	add_faults(rig);
	rig->pair.server->node->config.path.loss = 2 * PERCENT;
	/* Each is shorter than the one before, so a part of every one must be left. */
	for (u32 i = 0, length = 200 * KIB; i < STP_ARRAY_SIZE(deliveries); i++) {
		write.local = sim_buffer_create(rig->pair.client->node, length -= 10 * KIB);
		memcpy(rig->model.tags[0].bytes, write.local->bytes, length);
		sim_post_send(rig->pair.client, &write);
		deliveries[i] = foresee(rig, plain_message(rig, 1, length -= 10 * KIB));
		post(rig, &deliveries[i]);
	}
	for (u32 i = 0; i < STP_ARRAY_SIZE(deliveries); i++) {
		expect_status(&rig->pair.client->send, SUCCESS);
		finish(rig, &deliveries[i]);
	}
	rig_close(rig);
}

SIM_TEST(a_bad_receive_fails_after_the_messages_before_it, NUM_MODES * 2 * 2 * 2)
{
	struct rig *rig = rig_open(config_of_any_mode(), &iscsi_format);
	u32 length = sim_variant(2) ? 10 : 20 * KIB;
	struct delivery good = foresee(rig, plain_message(rig, 5, length));
	struct delivery bad = foresee(rig, plain_message(rig, 5, length));
	struct tap *tap = tap_open();
	bool too_short = sim_variant(2);

	tap_make_hole(tap, rig->pair.client, 0, sim_variant(2));
	if (too_short)
		bad.receive->length--;
	else
		sim_deregister(bad.receive);
	post(rig, &good);
	post(rig, &bad);
	finish(rig, &good);
	assert_int_equal(sim_wait(&rig->pair.server->receive).status,
			 too_short ? STP_WC_LOC_LEN_ERR : STP_WC_LOC_PROT_ERR);
	assert_int_equal(sim_wait(&rig->pair.client->send).status,
			 too_short ? STP_WC_REM_INV_REQ_ERR : STP_WC_REM_OP_ERR);
}

static u32 status_of(const struct delivery *delivery, u32 index)
{
	return ((const struct stpdv_unit *)(delivery->receive->bytes + (size_t)index * HEADER_ROOM))
		->status;
}

SIM_TEST(a_buffer_taken_away_in_mid_unit_is_touched_no_more, NUM_MODES * 3)
{
	struct rig *rig = rig_open(config_of_any_mode(), &iscsi_format);
	struct delivery delivery = foresee(rig, plain_message(rig, 2, MODEL_BUFFER));
	enum {
		WITHDRAW,
		DEREGISTER,
		UNMAP
	} way = sim_variant(3);
	struct sim_buffer *buffer = rig->buffers[0];

	post(rig, &delivery);
	SIM_AWAIT(buffer->writes);
	assert_int_equal(set_format(rig), -EBUSY);
	if (way == WITHDRAW)
		assert_int_equal(
			stp_placement_withdraw_tag(rig->pair.server->qp, rig->model.tags[0].value),
			0);
	else if (way == DEREGISTER)
		sim_deregister(buffer);
	buffer->is_unmapped = way == UNMAP;
	rig->model.tags[0].bytes = sim_snapshot(buffer);
	expect_status(&rig->pair.server->receive, SUCCESS);
	expect_status(&rig->pair.client->send, SUCCESS);
	assert_int_equal(status_of(&delivery, 0),
			 way == WITHDRAW ? STPDV_UNIT_WITHDRAWN : STPDV_UNIT_BAD_BUFFER);
	assert_int_equal(status_of(&delivery, 1),
			 way == WITHDRAW ? STPDV_UNIT_UNKNOWN_TAG : STPDV_UNIT_BAD_BUFFER);
	rig_close(rig);
}

SIM_TEST(a_receiver_short_of_memory_has_data_sent_again, NUM_SCHEDULED_MODES)
{
	struct rig *rig = rig_open(config_of_scheduled_mode(), &iscsi_format);
	struct delivery delivery = foresee(rig, plain_message(rig, 200, 5000));

	post(rig, &delivery);
	SIM_AWAIT(rig->buffers[0]->writes);
	rig->pair.server->node->config.path.loss = PERCENT;
	sim_host.refusals = 20 * PERCENT;
	finish(rig, &delivery);
	assert_true(COUNTER(rig->pair.server->node, RX_UNEXPECTED) > 0);
	rig_close(rig);
}

/* The stream from one node, as far as it has been sent. */
struct record {
	const struct sim_node *sender;
	u8 bytes[MIB];
};

/* Sends some other stretch of the stream ahead of a datagram. */
static bool add_overlapping_data(void *context, const struct sim_frame *frame,
				 const struct stp_packet *packet)
{
	struct record *record = context;
	struct stp_stream_header header;
	struct sim_frame *other;
	u32 end, length;

	if (!is_data(packet) || frame->from != record->sender)
		return true;
	sim_frame_header(frame, &header);
	end = header.offset + packet->length;
	assert_true(end <= sizeof(record->bytes));
	memcpy(record->bytes + header.offset, packet->bytes, packet->length);
	if (!sim_chance(30 * PERCENT))
		return true;
	header.offset = stp_excess(header.offset, sim_below(20 * KIB));
	header.flags = 0;
	length = 1 + sim_below(stp_min(1400, end - header.offset));
	other = sim_frame_create(frame->from, frame->to, STP_STREAM_OVERHEAD + length);
	stp_stream_header_build(&header, other->data);
	memcpy(other->data + STP_STREAM_HEADER_SIZE, record->bytes + header.offset, length);
	sim_frame_seal(other);
	sim_deliver(other);
	return true;
}

SIM_TEST(data_may_be_sent_again_in_other_pieces, NUM_SCHEDULED_MODES * 4)
{
	struct rig *rig = rig_open(config_of_scheduled_mode(), NULL);
	struct sim_buffer *message = any_message(rig, 400 * KIB);
	struct record *record = sim_object(sizeof(*record), NULL);

	record->sender = rig->pair.client->node;
	add_faults(rig);
	sim_watch(add_overlapping_data, record);
	deliver(rig, message);
	rig_close(rig);
}
