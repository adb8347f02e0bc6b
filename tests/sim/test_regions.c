// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Persistent regions: opening by name, FLUSH against a slow disk, and closing. */
#include <string.h>

#include "lib/pair.h"
#include "lib/tap.h"
#include "libstp/engine/extensions/regions/flush.h"
#include "libstp/engine/extensions/regions/opening.h"

#define RECORD	    (40 * KIB)
#define RECORDS	    8
#define REGION_SIZE (RECORDS * RECORD)

static const struct stp_name the_name = { 3, "log" };

/* A sync saves the bytes as they are when it begins, and they are on the disk when it ends. */
struct disk {
	struct stp_named named;
	struct sim_buffer *memory;
	u8 *durable, *saved;
	struct stp_sync sync;
	struct sim_event end_of_sync;
	u64 latency;
	u32 syncs;
	bool is_syncing;
	bool fails;
};

static void end_sync(struct sim_event *event)
{
	struct disk *disk = stp_container_of(event, struct disk, end_of_sync);

	disk->is_syncing = false;
	if (!disk->fails)
		memcpy(disk->durable + disk->sync.offset, disk->saved + disk->sync.offset,
		       disk->sync.length);
	stp_flush_finish(sim_enter(disk->memory->node), &disk->named, &disk->sync, !disk->fails);
}

static bool begin_sync(struct stp_named *named, const struct stp_sync *sync)
{
	struct disk *disk = stp_container_of(named, struct disk, named);

	if (disk->is_syncing)
		return false;
	assert_true(sync->offset + sync->length <= disk->memory->length);
	memcpy(disk->saved, disk->memory->bytes, disk->memory->length);
	disk->sync = *sync;
	disk->is_syncing = true;
	disk->syncs++;
	sim_schedule(&disk->end_of_sync, sim_now() + disk->latency);
	return true;
}

static void unname(void *object)
{
	struct disk *disk = object;

	if (disk->named.entry)
		stp_named_remove(&disk->named);
}

static struct disk *disk_create(struct sim_node *node, bool is_durable)
{
	static const struct stp_named_ops ops = { .sync = begin_sync };
	struct sim_buffer *memory = sim_buffer_create(node, REGION_SIZE);
	struct disk *disk = sim_object(sizeof(*disk), unname);

	disk->named.ops = &ops;
	disk->named.is_durable = is_durable;
	disk->memory = memory;
	disk->durable = sim_snapshot(memory);
	disk->saved = sim_snapshot(memory);
	disk->latency = STP_MSEC;
	sim_event_init(&disk->end_of_sync, end_sync);
	assert_int_equal(stp_named_add(node->pd, memory->key, &the_name, &disk->named), 0);
	return disk;
}

static void spoil_paths(struct pair pair)
{
	struct sim_path *path = &pair.server->node->config.path;

	path->loss = 2 * PERCENT;
	path->duplication = 5 * PERCENT;
	path->reordering = 5 * PERCENT;
	path->lateness = 3 * STP_MSEC;
	pair.client->node->config.path = *path;
}

/* Gives up after ten seconds. */
static int open_region(struct sim_endpoint *self, struct stp_direct_open_region *open)
{
	int error = -EAGAIN;

	for (u32 i = 0; i < 10000 && (error == -EAGAIN || error == -ENOTCONN); i++) {
		open->is_first = !i;
		sim_enter(self->node);
		error = stp_opening_poll(self->qp, open);
		sim_run_for(STP_MSEC);
	}
	return error;
}

static void post_flush(struct pair pair, const struct disk *disk, u32 feth, u32 offset, u32 length)
{
	struct sim_request request = {
		.opcode = STP_WR_FLUSH,
		.local = sim_buffer_create(pair.client->node, 0),
		.remote = disk->memory,
		.remote_offset = offset,
		.immediate = feth,
		.flush_length = length,
	};

	sim_post_send(pair.client, &request);
}

static void post_whole_flush(struct pair pair, const struct disk *disk)
{
	post_flush(pair, disk, STP_FETH_PERSISTENT | STP_FETH_WHOLE_REGION, 0, 0);
}

static struct sim_buffer *post_transfer(struct pair pair, const struct disk *disk, u8 opcode,
					u32 offset, u32 length)
{
	struct sim_request request = {
		.opcode = opcode,
		.local = sim_buffer_create(pair.client->node, length),
		.remote = disk->memory,
		.remote_offset = offset,
	};

	sim_post_send(pair.client, &request);
	return request.local;
}

SIM_TEST(a_region_opens_by_name_under_loss, 40)
{
	struct sim_config config = sim_default_config();
	struct stp_direct_open_region open = { .name = the_name }, other = { .name = { 2, "lo" } };
	struct pair pair;
	struct disk *disk;

	config.path.loss = 30 * PERCENT;
	config.path.duplication = 30 * PERCENT;
	config.path.lateness = 50 * STP_MSEC;
	pair = pair_create(&config);
	disk = disk_create(pair.server->node, true);
	sim_connect(pair.client, pair.server);
	sim_connect(pair.server, pair.client);
	for (u32 i = 0; i < 5; i++) {
		assert_int_equal(open_region(pair.client, &open), 0);
		assert_int_equal(open_region(pair.client, &other), -ENOENT);
	}
	assert_int_equal(open.key, disk->memory->key);
	assert_int_equal(open.address, disk->memory->iova);
	assert_int_equal(open.length, REGION_SIZE);
	assert_int_equal(open.access, STP_ACCESS_REMOTE | STP_ACCESS_FLUSH);
	assert_int_equal(open.ticket, 0);
	pair_expect_quiet(pair);
}

SIM_TEST(a_foreign_peer_is_never_asked, 1)
{
	struct sim_config config = sim_default_config();
	struct stp_direct_open_region open = { .name = the_name };
	struct sim_node *ours = sim_node_create(&config);
	const struct tap *tap = tap_open();
	struct pair pair;

	config.scheduled = false;
	pair = pair_between(ours, sim_node_create(&config));
	pair_connect(pair);
	assert_int_equal(open_region(pair.client, &open), -ENOTCONN);
	assert_int_equal(open_region(pair.server, &open), -EOPNOTSUPP);
	assert_int_equal(tap_scheduled_packets(tap), 0);
}

struct damage {
	u8 place, flip;
};

static bool damage_question(void *context, const struct sim_frame *frame,
			    const struct stp_packet *stretch)
{
	struct stp_packet packets[STP_BURST_PACKETS];
	struct damage *damage = context;
	struct sim_frame *copy;

	if (!damage->flip || !sim_stretch_packets(stretch, packets))
		return true;
	assert_int_equal(packets->opcode, STP_OP_REQUEST_MEMORY_REGION);
	assert_int_equal(packets->length, 15);
	assert_memory_equal(packets->bytes, "\2\3\0\0", 4);
	assert_memory_equal(packets->bytes + 12, "log", 3);
	copy = sim_frame_copy(frame);
	copy->data[packets->bytes - frame->data + damage->place] ^= damage->flip;
	damage->flip = 0;
	sim_frame_seal(copy);
	sim_deliver(copy);
	return false;
}

SIM_TEST(a_damaged_question_is_dropped_and_counted, 3)
{
	/* The version, and the name's length twice. */
	static const struct damage damages[] = { { 0, 1 }, { 1, 4 }, { 1, 0xfc } };
	struct damage damage = damages[sim_variant(3)];
	struct sim_config config = sim_default_config();
	struct stp_direct_open_region open = { .name = the_name };
	struct pair pair = pair_open(&config);

	disk_create(pair.server->node, true);
	sim_watch(damage_question, &damage);
	assert_int_equal(open_region(pair.client, &open), 0);
	pair_expect_quiet(pair);
	assert_int_equal(COUNTER(pair.server->node, RX_MALFORMED), 1);
}

SIM_TEST(flush_has_the_standard_layout, 1)
{
	struct sim_config config = config_of_plain_mode();
	struct pair pair = pair_open(&config);
	struct disk *disk = disk_create(pair.server->node, true);
	struct tap *tap = tap_open();
	struct stp_packet packet;
	const u8 *data;

	tap->keeps = true;
	post_flush(pair, disk, STP_FETH_PERSISTENT, 16, 0x1234);
	assert_int_equal(sim_wait(&pair.client->send).opcode, STP_WC_FLUSH);
	data = tap_find(tap, 0x1c, &packet)->data + STP_BTH_SIZE;
	assert_int_equal(stp_get_be(data, 4), 2);
	assert_int_equal(stp_get_be(data + 4, 8), disk->memory->iova + 16);
	assert_int_equal(stp_get_be(data + 12, 4), disk->memory->key);
	assert_int_equal(stp_get_be(data + 16, 4), 0x1234);
	tap_find(tap, STP_OP_READ_RESPONSE_ONLY, &packet);
	assert_int_equal(packet.length, 0);
	assert_int_equal(disk->sync.offset, 16);
	assert_int_equal(disk->sync.length, 0x1234);
}

/* All is posted at once, so a FLUSH that let a rewrite past, or ran twice, would show. */
SIM_TEST(what_was_flushed_is_on_the_disk, NUM_MODES * 25)
{
	struct sim_config config = config_of_any_mode();
	struct pair pair = pair_open(&config);
	struct disk *disk = disk_create(pair.server->node, true);
	struct {
		const struct sim_buffer *source;
		u32 offset;
		bool reads;
	} steps[16];

	spoil_paths(pair);
	for (size_t i = 0; i < STP_ARRAY_SIZE(steps); i++) {
		u32 offset = sim_below(2) * RECORD, length = SIM_PICK(8, 3000, RECORD);

		steps[i].offset = offset;
		steps[i].source = post_transfer(pair, disk, STP_WR_WRITE, offset, length);
		steps[i].reads = sim_below(2);
		if (steps[i].reads)
			post_transfer(pair, disk, STP_WR_READ, 2 * RECORD, SIM_PICK(8, RECORD));
		post_flush(pair, disk, STP_FETH_PERSISTENT | SIM_PICK(0, STP_FETH_WHOLE_REGION),
			   offset, length);
	}
	for (size_t i = 0; i < STP_ARRAY_SIZE(steps); i++) {
		disk->latency = SIM_PICK(1, STP_MSEC, 100 * STP_MSEC);
		for (u32 left = 2 + steps[i].reads; left; left--)
			expect_status(&pair.client->send, SUCCESS);
		assert_same_bytes(disk->durable + steps[i].offset, steps[i].source->bytes,
				  steps[i].source->length);
	}
	pair_expect_quiet(pair);
	assert_int_equal(disk->syncs, STP_ARRAY_SIZE(steps));
}

SIM_TEST(a_slow_disk_is_told_from_a_dead_peer, 2)
{
	struct sim_config config = sim_default_config();
	struct pair pair = pair_open(&config);
	struct disk *disk = disk_create(pair.server->node, true);
	bool dies = sim_variant(2);
	u64 start = sim_now();

	disk->latency = 30 * STP_SEC;
	post_whole_flush(pair, disk);
	sim_run_for(10 * STP_SEC);
	pair.server->node->is_dead = dies;
	assert_int_equal(sim_wait(&pair.client->send).status,
			 dies ? STP_WC_RETRY_EXC_ERR : STP_WC_SUCCESS);
	assert_int_equal((sim_now() - start) / STP_SEC, dies ? 10 : 30);
	SIM_AWAIT(!disk->is_syncing);
}

/* Our requester holds them back, but another may not. */
SIM_TEST(requests_behind_a_flush_wait_for_it, 1)
{
	struct sim_config config = sim_default_config();
	struct pair pair = pair_open(&config);
	struct disk *disk = disk_create(pair.server->node, true);
	struct stp_packet write = {
		.traits = stp_opcodes[STP_OP_WRITE_ONLY].traits,
		.opcode = STP_OP_WRITE_ONLY,
		.ack_request = true,
		.dest_qpn = pair.server->qp->qpn,
		.psn = pair.client->attr.sq_psn + 1,
		.length = 4,
		.bytes = (const u8 *)"late",
		.rkey = disk->memory->key,
		.address = disk->memory->iova,
		.message_length = 4,
	};
	const struct tap *tap = tap_open();

	disk->latency = 20 * STP_MSEC;
	post_whole_flush(pair, disk);
	SIM_AWAIT(disk->is_syncing);
	sim_deliver(sim_frame_of(pair.client->node, pair.server->node, &write));
	sim_run_for(10 * STP_MSEC);
	assert_int_equal(disk->memory->writes + tap->packets[STP_OP_ACK], 0);
	expect_status(&pair.client->send, SUCCESS);
	pair_expect_quiet(pair);
	assert_int_equal(COUNTER(pair.server->node, OUT_OF_SEQUENCE), 1);
	assert_int_equal(tap->packets[STP_OP_ACK], 1);
}

SIM_TEST(a_failed_sync_fails_every_later_flush, NUM_MODES)
{
	struct sim_config config = config_of_any_mode();
	struct pair first = pair_open(&config);
	struct pair second = pair_between(first.client->node, first.server->node);
	struct disk *disk = disk_create(first.server->node, true);

	pair_connect(second);
	disk->fails = true;
	post_transfer(first, disk, STP_WR_READ, 0, REGION_SIZE);
	post_whole_flush(first, disk);
	post_transfer(first, disk, STP_WR_WRITE, 0, 8);
	expect_status(&first.client->send, SUCCESS);
	expect_status(&first.client->send, REM_OP_ERR);
	expect_status(&first.client->send, WR_FLUSH_ERR);
	assert_int_equal(disk->memory->writes, 0);

	disk->fails = false;
	post_whole_flush(second, disk);
	expect_status(&second.client->send, REM_OP_ERR);
	assert_int_equal(first.server->node->events[STP_EVENT_QP_FATAL], 2);
}

SIM_TEST(a_flush_that_cannot_hold_is_refused, 5)
{
	static const struct {
		bool is_durable;
		u32 feth, offset;
		u8 status;
	} cases[] = {
		{ false, STP_FETH_VISIBLE, 0, STP_WC_SUCCESS },
		{ false, STP_FETH_PERSISTENT, 0, STP_WC_REM_ACCESS_ERR },
		{ true, STP_FETH_PERSISTENT, REGION_SIZE - 7, STP_WC_REM_ACCESS_ERR },
		{ true, 0, 0, STP_WC_REM_INV_REQ_ERR },
		{ true, STP_FETH_PERSISTENT | STP_FETH_SCOPE_MASK, 0, STP_WC_REM_INV_REQ_ERR },
	};
	struct sim_config config = sim_default_config();
	struct pair pair = pair_open(&config);
	u32 i = sim_variant(STP_ARRAY_SIZE(cases));
	struct disk *disk = disk_create(pair.server->node, cases[i].is_durable);

	post_flush(pair, disk, cases[i].feth, cases[i].offset, 8);
	assert_int_equal(sim_wait(&pair.client->send).status, cases[i].status);
	assert_int_equal(disk->syncs, 0);
}

SIM_TEST(a_sync_that_outlasts_its_connection_answers_no_other, 1)
{
	struct sim_config config = sim_default_config();
	struct pair pair = pair_open(&config);
	struct disk *disk = disk_create(pair.server->node, true);
	const struct tap *tap = tap_open();

	disk->latency = 2 * STP_SEC;
	post_whole_flush(pair, disk);
	SIM_AWAIT(disk->is_syncing);
	sim_set_state(pair.client, STP_QP_ERR);
	expect_status(&pair.client->send, WR_FLUSH_ERR);
	sim_set_state(pair.server, STP_QP_RESET);
	sim_set_state(pair.client, STP_QP_RESET);
	pair_connect(pair);
	assert_false(disk->is_syncing);
	assert_int_equal(tap->packets[STP_OP_READ_RESPONSE_ONLY], 0);
	message_move(pair, STP_WR_WRITE, 8);
}

static bool is_drained(struct disk *disk)
{
	sim_run_for(10 * STP_USEC);
	sim_enter(disk->memory->node);
	return stp_named_drain(&disk->named);
}

SIM_TEST(closing_lets_a_message_finish_and_fails_the_next, NUM_MODES * 2)
{
	struct sim_config config = config_of_any_mode();
	struct pair pair = pair_open(&config);
	struct disk *disk = disk_create(pair.server->node, false);
	struct stp_direct_open_region open = { .name = the_name };
	u8 opcode = sim_variant(2) ? STP_WR_WRITE : STP_WR_READ;
	const struct sim_buffer *local;

	pair.server->node->config.send_buffer = 32 * KIB;
	local = post_transfer(pair, disk, opcode, 0, REGION_SIZE);
	SIM_AWAIT(pair.server->qp->counters->rx_packets &&
		  pair.server->qp->responder.expected_psn != pair.client->attr.sq_psn);
	assert_false(is_drained(disk));
	while (!is_drained(disk))
		;
	assert_int_equal(open_region(pair.client, &open), config.scheduled ? -ENOENT : -EOPNOTSUPP);
	expect_status(&pair.client->send, SUCCESS);
	assert_same_bytes(local->bytes, disk->memory->bytes, REGION_SIZE);
	post_transfer(pair, disk, opcode, 0, 8);
	expect_status(&pair.client->send, REM_ACCESS_ERR);
}

SIM_TEST(closing_does_not_wait_for_a_dead_peer, 1)
{
	struct sim_config config = sim_default_config();
	struct pair pair = pair_open(&config);
	struct disk *disk = disk_create(pair.server->node, false);

	post_transfer(pair, disk, STP_WR_WRITE, 0, REGION_SIZE);
	SIM_AWAIT(disk->memory->writes);
	pair.client->node->is_dead = true;
	assert_false(is_drained(disk));
	sim_run_for(4 * STP_SEC);
	assert_false(is_drained(disk));
	sim_run_for(STP_SEC);
	assert_true(is_drained(disk));
}
