// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Directed placement of real traffic. The initiator uses only plain verbs, so it may be rxe. */
#include <stdlib.h>
#include <sys/mman.h>

#include "../verbs/lib/work.h"
#include "../verbs/scenario.h"
#include "tests/placement/model.h"

#define BATCH  6
#define HEADER 48

struct rig {
	struct endpoint *self;
	struct connection *connection;
	struct unit_model model;
	struct buffer buffers[MODEL_TAGS];
};

/* Both processes have the message, and work out what is to become of it. */
struct delivery {
	struct buffer message, receive;
	size_t length;
	uint8_t *expected;
	size_t used;
};

static uint8_t *new_blank(size_t length)
{
	uint8_t *bytes = malloc(length + 1);

	check(bytes);
	return memset(bytes, BLANK, length);
}

static void cut(const struct buffer *buffer, size_t length, struct ibv_sge *sges, int count)
{
	size_t offset = 0;

	for (int i = 0; i < count; offset += sges[i++].length)
		sges[i] = buffer_sge(buffer, offset, (length - offset) / (count - i));
}

static void post_tag(const struct rig *rig, unsigned int index, int count)
{
	struct ibv_sge sges[MAX_SGES];

	cut(&rig->buffers[index], rig->buffers[index].length, sges, count);
	check_ok(stpdv_post_tag(rig->connection->qp, rig->model.tags[index].value, sges, count));
}

static void rig_open(struct rig *rig, struct endpoint *self,
		     const struct stpdv_placement_attr *format)
{
	/* The same in every run, so that each kind of unit is sure to occur. */
	static uint64_t seed;

	*rig = (struct rig){ .self = self, .connection = connection_open(self, NULL) };
	model_init(&rig->model, ++seed, format);
	if (!self->initiator)
		check_ok(stpdv_set_placement(rig->connection->qp, &rig->model.format,
					     sizeof(rig->model.format)));
	for (unsigned int i = 0; i < MODEL_TAGS; i++) {
		int count = model_below(&rig->model, 2) ? 1 : MAX_SGES;

		rig->buffers[i] = buffer_create(self, rig->model.tags[i].length);
		rig->model.tags[i].bytes = new_blank(rig->model.tags[i].length);
		if (!self->initiator)
			post_tag(rig, i, count);
	}
	barrier(self);
}

static void check_buffers(const struct rig *rig)
{
	for (unsigned int i = 0; i < MODEL_TAGS && !rig->self->initiator; i++)
		bytes_check(rig->buffers[i].bytes, rig->model.tags[i].bytes, rig->buffers[i].length,
			    0);
}

static void rig_close(struct rig *rig)
{
	barrier(rig->self);
	connection_close(rig->connection);
	for (unsigned int i = 0; i < MODEL_TAGS; i++) {
		buffer_destroy(&rig->buffers[i]);
		free(rig->model.tags[i].bytes);
	}
}

static struct delivery new_delivery(const struct rig *rig, size_t most)
{
	return (struct delivery){ .message = buffer_create(rig->self, most) };
}

static void add_unit(struct rig *rig, struct delivery *delivery, unsigned int tag, size_t offset,
		     size_t length, uint64_t seed)
{
	uint8_t *header = delivery->message.bytes + delivery->length;

	delivery->length +=
		model_put_header(&rig->model, header, rig->model.tags[tag].value, offset, length);
	check(delivery->length <= delivery->message.length);
	pattern_fill(header + HEADER, length, seed, offset);
}

/* The receive lacks so many bytes of what it needs. */
static void start(struct rig *rig, struct delivery *delivery, size_t lack)
{
	struct ibv_sge sges[MAX_SGES];
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND,
				    .sg_list = sges,
				    .num_sge = delivery->length > KIB ? 7 : 1 };

	delivery->expected = new_blank(model_receive_size(&rig->model, delivery->length));
	delivery->used = model_apply(&rig->model, delivery->message.bytes, delivery->length,
				     delivery->expected);
	delivery->receive = buffer_create(rig->self, delivery->used - lack);
	cut(&delivery->message, delivery->length, sges, send.num_sge);
	if (rig->self->initiator)
		post_request(rig->connection, &send);
	else
		post_receive(rig->connection,
			     buffer_sge(&delivery->receive, 0, delivery->receive.length));
}

static void discard(struct delivery *delivery)
{
	buffer_destroy(&delivery->message);
	buffer_destroy(&delivery->receive);
	free(delivery->expected);
}

static void finish(const struct rig *rig, struct delivery *delivery)
{
	if (rig->self->initiator) {
		expect_send(rig->connection, IBV_WC_SUCCESS);
	} else {
		check_equal(expect_receive(rig->connection, IBV_WC_SUCCESS).byte_len,
			    delivery->used);
		bytes_check(delivery->receive.bytes, delivery->expected, delivery->used, 0);
	}
	discard(delivery);
}

struct piece {
	unsigned int tag;
	size_t offset, length;
};

/* Covers every tag's buffer with pieces, some reaching back into the one before. */
static size_t cut_and_shuffle(struct unit_model *model, struct piece *pieces, size_t most)
{
	size_t count = 0;

	for (unsigned int tag = 0; tag < MODEL_TAGS; tag++) {
		for (size_t at = 0, length; at < model->tags[tag].length; at += length) {
			size_t back = model_below(model, 2) ? model_below(model, at % 500 + 1) : 0;
			size_t other = model_below(model, count + 1);

			length = 1 + model_below(model, 1 << model_below(model, 15));
			if (length > model->tags[tag].length - at)
				length = model->tags[tag].length - at;
			check(count < most);
			pieces[count++] = pieces[other];
			pieces[other] = (struct piece){ tag, at - back, length + back };
		}
	}
	return count;
}

SCENARIO(placement, shuffled_units)
{
	static const size_t units_in[] = { 1, 1, 3, 200, 1, 10, 2, 40 };
	static struct piece pieces[2048];
	uint64_t seed = new_seed(self);
	size_t count, done = 0;
	struct rig rig;

	rig_open(&rig, self, &iscsi_format);
	count = cut_and_shuffle(&rig.model, pieces, ARRAY_SIZE(pieces));
	for (size_t message = 0; done < count; message++) {
		struct delivery delivery = new_delivery(&rig, 2 * MODEL_BUFFER);

		for (size_t i = 0; i < units_in[message % ARRAY_SIZE(units_in)] && done < count;
		     i++) {
			const struct piece *piece = &pieces[done++];

			add_unit(&rig, &delivery, piece->tag, piece->offset, piece->length,
				 seed + piece->tag);
		}
		start(&rig, &delivery, 0);
		finish(&rig, &delivery);
	}
	check_equal(rig.model.seen[STPDV_UNIT_PLACED], count);
	for (unsigned int i = 0; i < MODEL_TAGS && !self->initiator; i++)
		pattern_check(rig.buffers[i].bytes, rig.buffers[i].length, seed + i, 0);
	rig_close(&rig);
}

static void send_batch(struct rig *rig, size_t longest)
{
	struct delivery batch[BATCH];

	for (size_t i = 0; i < BATCH; i++) {
		size_t most = longest >> 2 * i;

		batch[i] = new_delivery(rig, most);
		batch[i].length = model_compose(&rig->model, batch[i].message.bytes, most);
		start(rig, &batch[i], 0);
	}
	for (size_t i = 0; i < BATCH; i++)
		finish(rig, &batch[i]);
	check_buffers(rig);
}

/* Overlapping, stray, truncated and ill-formed, in the iSCSI-style format and in random ones. */
SCENARIO(placement, any_units)
{
	long rounds = (long)setting_or("STP_PLACEMENT_ROUNDS", 3);

	for (long round = 0; round < rounds; round++) {
		struct rig rig;

		rig_open(&rig, self, round % 3 ? NULL : &iscsi_format);
		send_batch(&rig, round % 3 ? 300 * KIB : 1200 * KIB);
		send_batch(&rig, 20 * KIB);
		if (!round)
			for (int status = 0; status <= STPDV_UNIT_TRUNCATED; status++)
				check(rig.model.seen[status] || status == STPDV_UNIT_BAD_BUFFER ||
				      status == STPDV_UNIT_WITHDRAWN);
		rig_close(&rig);
	}
}

/* Sends a unit for the first tag, which is refused, and then one for the second, which is not. */
static void expect_refusal(struct rig *rig, enum stpdv_unit_status status)
{
	struct delivery delivery = new_delivery(rig, 2 * MODEL_BUFFER);

	barrier(rig->self);
	add_unit(rig, &delivery, 0, 0, MODEL_BUFFER, new_seed(rig->self));
	add_unit(rig, &delivery, 1, 1, 5000, new_seed(rig->self));
	start(rig, &delivery, 0);
	((struct stpdv_unit *)delivery.expected)->status = status;
	memset(rig->model.tags[0].bytes, BLANK, MODEL_BUFFER);
	finish(rig, &delivery);
	check_buffers(rig);
}

static void protect(const struct buffer *buffer, int protection)
{
	size_t into_page = (uintptr_t)buffer->bytes % (4 * KIB);

	check(!mprotect(buffer->bytes - into_page, into_page + buffer->length, protection));
}

SCENARIO(placement, lost_buffers)
{
	struct stpdv_device_attr device = {};
	uint32_t theirs;
	struct rig rig;

	rig_open(&rig, self, &iscsi_format);
	if (!self->initiator)
		check_ok(stpdv_query_device(self->context, &device, sizeof(device)));
	exchange(self, &device.host, &theirs, sizeof(theirs));
	/* The kernel has pinned the pages, and goes on using them. */
	if (device.host + theirs == STPDV_HOST_USER) {
		protect(&rig.buffers[0], PROT_READ);
		expect_refusal(&rig, STPDV_UNIT_BAD_BUFFER);
		protect(&rig.buffers[0], PROT_READ | PROT_WRITE);
	}

	check_ok(ibv_dereg_mr(rig.buffers[0].mr));
	rig.buffers[0].mr = NULL;
	expect_refusal(&rig, STPDV_UNIT_BAD_BUFFER);
	if (!self->initiator)
		check_ok(stpdv_withdraw_tag(rig.connection->qp, rig.model.tags[0].value));
	expect_refusal(&rig, STPDV_UNIT_UNKNOWN_TAG);
	rig_close(&rig);
}

SCENARIO(placement, turned_off_again)
{
	struct lane lane = lane_open(self, LONG_MESSAGE, NULL);

	if (self->initiator) {
		barrier(self);
		lane_run(&lane, IBV_WR_SEND, LONG_MESSAGE, IBV_WC_SUCCESS);
	} else {
		check_ok(stpdv_set_placement(lane.qp, &iscsi_format, sizeof(iscsi_format)));
		check_ok(stpdv_set_placement(lane.qp, NULL, 0));
		lane_offer(&lane, LONG_MESSAGE);
		barrier(self);
		lane_expect(&lane, LONG_MESSAGE);
	}
	lane_close(&lane);
}

SCENARIO(driven, too_many_headers)
{
	for (size_t length = 10; length <= 100000; length *= 100) {
		struct delivery delivery;
		struct rig rig;

		rig_open(&rig, self, &iscsi_format);
		delivery = new_delivery(&rig, 3 * (HEADER + length));
		for (size_t i = 0; i < 3; i++)
			add_unit(&rig, &delivery, 0, i * length, length, new_seed(self));
		start(&rig, &delivery, 1);
		if (self->initiator)
			expect_send(rig.connection, IBV_WC_REM_INV_REQ_ERR);
		else
			expect_receive(rig.connection, IBV_WC_LOC_LEN_ERR);
		memset(rig.model.tags[0].bytes + 2 * length, BLANK, length);
		check_buffers(&rig);
		discard(&delivery);
		rig_close(&rig);
	}
}
