// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agents.h"

#include "saver.h"
#include "utils/counters/harvest_file.h"
#include "utils/counters/saved_counters.h"
#include "utils/counters/spool.h"

struct harvested_agent {
	struct stp_pma pma;
	u16 lid;
};

bool agents_ask_own(struct rail_counters *rail, enum stp_pma_asker asker, const u8 *request,
		    u8 *reply)
{
	enum stp_pma_verdict verdict =
		stp_pma_process(rail_counters_pma(rail), asker, request, STP_MAD_SIZE, reply);

	if (verdict == STP_PMA_CLEARED)
		rail_counters_save(rail);
	return verdict != STP_PMA_PASSED;
}

static bool collect_harvest(struct stp_pma *pma, struct stp_port_counters *totals)
{
	const struct harvested_agent *agent = stp_container_of(pma, struct harvested_agent, pma);
	struct harvest harvest;
	struct kv_file kv_file;
	bool found =
		harvest_load(&kv_file, (struct harvest_port){ agent->lid, pma->port }, &harvest);

	kv_file_free(&kv_file);
	*totals = harvest.totals;
	return found;
}

bool agents_ask_harvested(u16 lid, const u8 *request, u8 *reply)
{
	struct harvest_port port = { lid, request[STP_PMA_AT_PORT_SELECT] };
	size_t num_ports = harvest_find(&port);
	struct harvested_agent agent = {
		.pma = { .collect = collect_harvest,
			 .port = port.number,
			 .is_harvested = true,
			 .has_siblings = num_ports > 1 },
		.lid = lid,
	};
	enum stp_pma_verdict verdict;
	char path[PATH_MAX];
	struct kv_file kv_file;

	if (!num_ports)
		return false;
	harvest_path(path, port, HARVEST_PMA_EXTENSION);
	spool_load(&kv_file, path);
	saved_counters_get_pma(&kv_file, &agent.pma);
	verdict = stp_pma_process(&agent.pma, STP_PMA_LOCAL, request, STP_MAD_SIZE, reply);
	if (verdict == STP_PMA_CLEARED) {
		saved_counters_set_pma(&kv_file, &agent.pma);
		if (kv_file_save(&kv_file, false))
			stp_put_be(reply + STP_PMA_AT_STATUS, 2, STP_PMA_BUSY);
		saver_wake();
	}
	kv_file_free(&kv_file);
	return verdict != STP_PMA_PASSED;
}
