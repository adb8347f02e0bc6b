// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile.h"

static struct sim_path random_path(enum weather weather)
{
	struct sim_path path = { .queue = 64 * MIB };

	path.rate = SIM_PICK(GBIT, 10 * GBIT, 100 * GBIT);
	path.delay = SIM_PICK(2, 50, 50, 2000) * STP_USEC;
	if (weather == CALM)
		return path;
	path.queue = SIM_PICK(32 * KIB, 256 * KIB, 4 * MIB);
	path.loss = weather == STORMY ? 20 * PERCENT : SIM_PICK(0, 1, 1, 4) * PERCENT;
	path.duplication = SIM_PICK(0, 1, 20) * PERCENT;
	path.reordering = SIM_PICK(0, 1, 20) * PERCENT;
	path.corruption = SIM_PICK(0, 1) * PERCENT;
	path.marking = SIM_PICK(0, 0, 1, 30) * PERCENT;
	path.mark_above = SIM_PICK(0, 16 * KIB);
	path.mtu = SIM_PICK(0, 0, 1280, 4000);
	path.lateness = SIM_PICK(10, 300, 5000) * STP_USEC;
	return path;
}

struct sim_node *random_node(enum weather weather, bool ipv6)
{
	struct sim_config config = sim_default_config();

	config.path = random_path(weather);
	config.uplink_rate = SIM_PICK(GBIT, 10 * GBIT, 100 * GBIT);
	config.drain_rate = SIM_PICK(2 * GBIT, 100 * GBIT);
	config.latency = SIM_PICK(0, 5, 200) * STP_USEC;
	config.mtu = SIM_PICK(1500, 1500, 9000);
	config.send_buffer = SIM_PICK(32 * KIB, 256 * KIB);
	config.budget = SIM_PICK(68 * KIB, 256 * KIB, 4 * MIB);
	config.threshold = SIM_PICK(65, 4 * KIB, 16 * KIB);
	config.scheduled = sim_chance(90 * PERCENT);
	config.data_crc = sim_chance(70 * PERCENT);
	config.delays_acks = sim_chance(50 * PERCENT);
	config.predicts = sim_chance(60 * PERCENT);
	config.ipv6 = ipv6;
	return sim_node_create(&config);
}
