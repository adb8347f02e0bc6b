// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "load.h"

void load_add(struct load *load, struct sim_node *client, struct sim_node *server, u8 opcode,
	      u32 length)
{
	struct pair pair = pair_between(client, server);

	assert_true(load->num_flows < LOAD_MAX_FLOWS);
	pair.client->attr.max_reads = STP_MAX_READS;
	if (client->config.mtu > 4096 + STP_MAX_HEADERS)
		pair.client->attr.path_mtu = pair.server->attr.path_mtu = 5;
	pair_connect(pair);
	load->flows[load->num_flows++] = message_prepare(pair, opcode, length);
}

/* Returns the bytes of the messages that have just finished. */
static u64 tend(const struct message *flow, u32 depth)
{
	struct sim_queue *send = &flow->pair.client->send;
	struct stp_cqe cqe;
	u64 bytes = 0;

	while (sim_poll(&flow->pair.server->receive, &cqe))
		assert_int_equal(cqe.status, STP_WC_SUCCESS);
	for (; sim_poll(send, &cqe); bytes += flow->source->length)
		assert_int_equal(cqe.status, STP_WC_SUCCESS);
	while (send->posted - send->completed < depth)
		message_post(flow);
	return bytes;
}

u32 load_run(struct load *load, u64 duration, u64 rate)
{
	u64 until = sim_now() + duration, bytes = 0;

	do {
		for (u32 i = 0; i < load->num_flows; i++)
			bytes += tend(&load->flows[i], load->depth);
		if (load->check)
			load->check(load);
	} while (sim_step(until));
	return 100 * sim_duration(bytes / KIB, rate / KIB) / duration;
}

void load_forget(struct load *load)
{
	for (u32 i = 0; i < load->num_flows; i++)
		load->forgotten[i] += load_progress(load, i);
}

u32 load_fairness(const struct load *load)
{
	u32 least = UINT32_MAX, most = 1;

	for (u32 i = 0; i < load->num_flows; i++) {
		least = stp_min(least, load_progress(load, i));
		most = stp_max(most, load_progress(load, i));
	}
	return 100 * least / most;
}
