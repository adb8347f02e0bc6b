// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A node's receiving side. Its host answers queries as utils/stpd/qp1.c does, and its process
 * treats the engine as libstp/user/udp/receiver.c does.
 */
#include <string.h>

#include "host.h"
#include "node.h"
#include "trace.h"

#define COPY_ONLY_RUNS 1024

static bool is_for_qp1(const struct sim_frame *frame)
{
	return frame->size >= STP_BTH_SIZE && frame->data[0] == (STP_WIRE_UD | STP_OP_SEND_ONLY) &&
	       stp_get_be(frame->data + 5, 3) == STP_GSI_QPN;
}

/* What comes to QP1 reaches the process by another way than its socket. */
static u32 charge(const struct sim_frame *frame)
{
	return is_for_qp1(frame) ? 0 : frame->size + STP_PACKET_OVERHEAD;
}

/* Returns false if the frame is no query. */
static bool answer_query(const struct sim_frame *frame)
{
	struct stp_flow flow = sim_frame_flow(frame);
	struct stp_packet packet;
	struct stp_hello hello;
	u8 mad[STP_MAD_SIZE];

	if (!is_for_qp1(frame) || !sim_frame_hello(frame, &hello) ||
	    !(hello.flags & STP_HELLO_QUERY) ||
	    !stp_icrc_check_exact(&flow, 0, frame->data, frame->size))
		return false;
	if (!frame->to->socket_bytes)
		return true;
	hello = stp_hello_answer(hello, STP_HELLO_ALIVE);
	stp_hello_build(&hello, mad);
	sim_frame_parse(frame, &packet);
	packet.form = STP_PAYLOAD_BYTES;
	packet.bytes = mad;
	sim_launch(sim_frame_of(frame->to, frame->from, &packet));
	return true;
}

static u64 time_to_notice(const struct sim_frame *frame)
{
	const struct sim_config *config = &frame->to->config;
	u64 rate = stp_min(config->path.rate, frame->from->config.uplink_rate);
	u64 rest = config->predicts ? frame->rest_of_run + frame->rest_of_run / 8 : 0;

	return sim_duration(rest, rate) + sim_below(config->latency + 1);
}

void sim_deliver(struct sim_frame *frame)
{
	struct sim_node *node = sim_network_find(&frame->to->gid);

	frame->to = node;
	if (!node->is_dead && answer_query(frame)) {
		sim_frame_free(frame);
		return;
	}
	if (node->is_dead || node->socket_bytes + charge(frame) > 2ULL * node->config.budget) {
		stp_peers_note_overflow(&node->peers, 1);
		sim_frame_free(frame);
		return;
	}
	if (stp_list_empty(&node->socket))
		node->reader_free_at =
			stp_max(node->reader_free_at, sim_now() + time_to_notice(frame));
	node->socket_bytes += charge(frame);
	stp_list_append(&node->socket, &frame->in_socket);
	sim_schedule(&node->wake, node->reader_free_at);
}

/* Only the first packet of a run has all 32 bits of its ICRC checked. */
static bool may_merge(const struct stp_run *run, const struct sim_frame *frame)
{
	return stp_gid_equal(&frame->from->gid, &run->flow.source) &&
	       frame->traffic_class == run->flow.traffic_class && frame->size &&
	       frame->size <= run->segment_size && run->length % run->segment_size == 0 &&
	       run->length < STP_BURST_PACKETS * run->segment_size &&
	       run->length + frame->size <= STP_BURST_BYTES && !is_for_qp1(frame) &&
	       (!frame->is_damaged || frame->data[0] == STP_OP_STREAM);
}

static struct stp_run dequeue(struct sim_node *node, u8 *data)
{
	struct sim_frame *frame = stp_container_of(node->socket.next, struct sim_frame, in_socket);
	struct stp_run run = { sim_frame_flow(frame), data, 0, frame->size, 0, true, false };

	do {
		sim_trace("take", frame);
		stp_list_remove(&frame->in_socket);
		node->socket_bytes -= charge(frame);
		memcpy(data + run.length, frame->data, frame->size);
		run.length += frame->size;
		sim_frame_free(frame);
		frame = stp_list_first(&node->socket, struct sim_frame, in_socket);
	} while (frame && may_merge(&run, frame));
	return run;
}

/* Returns false if it meets memory that is gone, which loses the run. */
static bool scatter(const struct stp_span *spans, u32 count, const u8 *bytes, u32 length)
{
	for (u32 i = 0; i < count; bytes += spans[i++].length) {
		assert_true(spans[i].length <= length);
		length -= spans[i].length;
		if (stp_host_write(&spans[i], bytes))
			return false;
	}
	assert_int_equal(length, 0);
	return true;
}

/* The engine sees only the head at first, and later only what it has not sent elsewhere. */
static bool receive_in_place(struct sim_node *node, struct stp_run *run)
{
	static u8 staging[STP_BURST_BYTES];
	const u8 *bytes = run->data;
	u32 count;

	run->data = memset(staging, 0x5a, run->length);
	memcpy(staging, bytes, stp_min(run->length, STP_RUN_HEAD));
	count = stp_peers_predict(&node->peers, run);
	assert_in_range(count, 0, STP_RUN_SPANS);
	if (!count)
		memcpy(staging, bytes, run->length);
	return !count || scatter(node->peers.layout, count, bytes, run->length);
}

void sim_read_socket(struct sim_node *node)
{
	static u8 data[STP_BURST_BYTES];
	struct stp_run run = dequeue(node, data);

	node->reader_free_at = sim_now() + sim_duration(run.length, node->config.drain_rate);
	if (node->copy_only) {
		node->copy_only--;
	} else if (node->config.predicts && stp_peers_expect_long(&node->peers) &&
		   !receive_in_place(node, &run)) {
		stp_peers_forget_prediction(&node->peers);
		node->copy_only = COPY_ONLY_RUNS;
		return;
	}
	stp_peers_receive(&node->peers, &run);
}
