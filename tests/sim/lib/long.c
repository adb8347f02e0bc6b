// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "long.h"

#include <string.h>

#include "host.h"

/* A prime, so that no misplaced block or packet looks right. */
#define PATTERN_SIZE 1000003

static u8 pattern[PATTERN_SIZE];

__attribute__((constructor)) static void make_pattern(void)
{
	u64 state = 1;

	for (u32 i = 0; i < PATTERN_SIZE; i++) {
		state = state * 6364136223846793005ULL + 1442695040888963407ULL;
		pattern[i] = state >> 56;
	}
}

static u64 offset_of(const struct sim_long *end, const struct sim_buffer *block)
{
	return block->iova - end->request.address;
}

/* The pattern from `done` bytes into the block on. Shortens `length` to where it wraps. */
static const u8 *pattern_at(const struct sim_long *end, const struct sim_buffer *block, u32 done,
			    u32 *length)
{
	u32 place = (end->salt + offset_of(end, block) + done) % PATTERN_SIZE;

	*length = stp_min(block->length - done, PATTERN_SIZE - place);
	return pattern + place;
}

static void fill(const struct sim_long *end, struct sim_buffer *block)
{
	u32 length;

	for (u32 done = 0; done < block->length; done += length) {
		const u8 *bytes = pattern_at(end, block, done, &length);

		memcpy(block->bytes + done, bytes, length);
	}
}

static void check(struct sim_long *end, const struct sim_buffer *block)
{
	u32 length;

	for (u32 done = 0; done < block->length && end->correct == offset_of(end, block) + done;
	     done += length) {
		const u8 *bytes = pattern_at(end, block, done, &length);

		end->correct += sim_common_prefix(block->bytes + done, bytes, length);
	}
}

static void give_back(struct sim_long *end, struct sim_buffer *block)
{
	if (!block->is_registered)
		return;
	if (end->request.is_receive)
		check(end, block);
	block->is_registered = false;
	end->held -= block->length;
}

static void give_all_back(struct sim_long *end)
{
	for (u32 i = 1; i <= STP_PAGER_SLOTS; i++)
		give_back(end, end->slots[(end->job_slot + i) % STP_PAGER_SLOTS]);
}

static int do_job(struct sim_long *end)
{
	struct sim_buffer *block = end->slots[end->job_slot];
	u64 offset = end->job_address - end->request.address;

	end->is_busy = false;
	if (!end->job_length)
		return 0;
	if (end->hole - offset < end->job_length)
		return -EFAULT;
	block->iova = end->job_address;
	block->skew = end->job_address - (uintptr_t)block->bytes;
	block->length = end->job_length;
	block->is_registered = true;
	block->is_unmapped = end->mirage - offset < end->job_length;
	if (!end->request.is_receive)
		fill(end, block);
	end->held += block->length;
	end->most_held = stp_max(end->most_held, end->held);
	return 0;
}

static void finish_job(struct sim_event *event)
{
	struct sim_long *end = stp_container_of(event, struct sim_long, job_ends);

	if (end->is_closed)
		return;
	sim_enter(end->self->node);
	stp_pager_resume(&end->pager, do_job(end));
}

static int start_job(struct sim_long *end, u32 length)
{
	assert_false(end->is_busy || end->is_closed);
	end->job_length = length;
	if (!end->delay)
		return do_job(end);
	end->is_busy = true;
	sim_schedule(&end->job_ends, sim_now() + end->delay);
	return -EINPROGRESS;
}

static int ready(struct stp_pager *pager, u32 slot, u64 address, u32 length)
{
	struct sim_long *end = stp_container_of(pager, struct sim_long, pager);

	assert_in_range(length, 1, end->request.window / STP_PAGER_SLOTS);
	assert_in_range(address - end->request.address, 0, end->request.length - length);
	give_back(end, end->slots[slot]);
	end->job_slot = slot;
	end->job_address = address;
	return start_job(end, length);
}

static int release(struct stp_pager *pager)
{
	struct sim_long *end = stp_container_of(pager, struct sim_long, pager);

	give_all_back(end);
	return start_job(end, 0);
}

static void close_pager(struct stp_pager *pager)
{
	struct sim_long *end = stp_container_of(pager, struct sim_long, pager);

	assert_false(end->is_closed);
	end->is_closed = true;
	for (u32 i = 0; i < STP_PAGER_SLOTS; i++)
		end->slots[i]->is_registered = false;
}

static const struct stp_pager_ops pager_ops = { ready, release, close_pager };

static struct sim_long *prepare_end(struct sim_endpoint *self, u64 length, u32 window, u64 delay)
{
	struct sim_long *end = sim_object(sizeof(*end), NULL);
	u64 address = sim_random() >> 18;

	*end = (struct sim_long){
		.request = { .address = sim_below(2) ? address : address & -(u64)window,
			     .length = length,
			     .window = window },
		.delay = delay,
		.hole = STP_NEVER,
		.mirage = STP_NEVER,
		.self = self,
		.pager.ops = &pager_ops,
	};
	sim_event_init(&end->job_ends, finish_job);
	for (u32 i = 0; i < STP_PAGER_SLOTS; i++) {
		end->slots[i] =
			sim_object(sizeof(struct sim_buffer) + window / STP_PAGER_SLOTS, NULL);
		end->pager.pages[i] = end->slots[i];
	}
	return end;
}

struct long_message long_prepare(struct pair pair, u64 length, u32 window, u64 delay)
{
	struct long_message message;

	message.send = prepare_end(pair.client, length, window, delay);
	message.receive = prepare_end(pair.server, length, window, delay);
	message.receive->request.is_receive = true;
	message.send->salt = sim_below(PATTERN_SIZE);
	message.receive->salt = message.send->salt;
	return message;
}

static struct sim_queue *queue_of(const struct sim_long *end)
{
	return end->request.is_receive ? &end->self->receive : &end->self->send;
}

void long_post(struct sim_long *end)
{
	struct sim_queue *queue = queue_of(end);
	u32 refusals = sim_host.refusals;

	end->request.wr_id = (u64)end->request.is_receive << 32 | queue->posted;
	sim_enter(end->self->node);
	sim_host.refusals = 0;
	assert_int_equal(stp_long_post(end->self->qp, &end->request, &end->pager), 0);
	sim_host.refusals = refusals;
	if (end->request.is_receive)
		queue->posted++;
	else
		sim_post_send(end->self, &(struct sim_request){ .opcode = STP_WR_LONG_SEND });
}

void long_post_both(struct long_message message)
{
	long_post(message.receive);
	long_post(message.send);
}

struct long_message long_start(struct pair pair, u64 length, u32 window, u64 delay)
{
	struct long_message message = long_prepare(pair, length, window, delay);

	long_post_both(message);
	return message;
}

u64 long_moved(const struct sim_long *end)
{
	struct stp_direct_query_long progress = { .wr_id = end->request.wr_id };

	assert_int_equal(stp_long_query(end->self->qp, &progress), 0);
	return progress.moved;
}

void long_cancel(const struct sim_long *end)
{
	int expected = end->is_closed ? -ENOENT : 0;

	sim_enter(end->self->node);
	assert_int_equal(stp_long_cancel(end->self->qp, end->request.wr_id), expected);
}

enum stp_status long_wait(struct sim_long *end)
{
	struct stp_cqe cqe = sim_wait(queue_of(end));

	assert_int_equal(cqe.wr_id, end->request.wr_id);
	assert_true(end->is_closed);
	assert_in_range(end->most_held, 0, end->request.window);
	if (cqe.status == STP_WC_WR_FLUSH_ERR)
		return cqe.status;
	assert_int_equal(end->held, 0);
	if (end->request.is_receive) {
		assert_int_equal(cqe.opcode, STP_WC_LONG_RECV);
		end->reported = (u64)cqe.immediate << 32 | cqe.length;
		assert_in_range(end->reported, 0, end->correct);
	}
	return cqe.status;
}

void long_finish(struct long_message message)
{
	assert_int_equal(long_wait(message.receive), STP_WC_SUCCESS);
	assert_int_equal(message.receive->reported, message.send->request.length);
	assert_int_equal(long_wait(message.send), STP_WC_SUCCESS);
}
