// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "status_peers.h"

#include <inttypes.h>
#include <stdio.h>

#include "utils/stpctl/base/format.h"

static json_t *count_or_null(bool is_known, u64 count)
{
	return is_known ? format_count_json(count) : json_null();
}

static int pid_of(const struct stp_report *report, const struct stp_peer_report *peer)
{
	return peer->context == STP_NO_CONTEXT ? 0 : report->contexts[peer->context].pid;
}

static json_t *peer_json(const struct stp_report *report, const struct stp_peer_report *peer)
{
	const struct stp_peer_summary *summary = &peer->summary;
	char address[INET6_ADDRSTRLEN];
	bool is_agreed = summary->version;

	format_address(&summary->address, address);
	return json_pack("{si ss sI so so so sI so so}", "pid", pid_of(report, peer), "address",
			 address, "first_qpn", (json_int_t)summary->first_qpn, "version",
			 count_or_null(is_agreed, summary->version), "datagram_size",
			 count_or_null(is_agreed, summary->datagram_size), "round_trip_ns",
			 count_or_null(is_agreed && summary->round_trip, summary->round_trip),
			 "window", (json_int_t)summary->window, "credit",
			 count_or_null(is_agreed, summary->credit), "repaired_bytes",
			 format_count_json(summary->repaired_bytes));
}

json_t *peers_json(const struct stp_report *report)
{
	json_t *array = json_array();

	for (u32 i = 0; i < report->num_peers; i++)
		json_array_append_new(array, peer_json(report, &report->peers[i]));
	return array;
}

static void print_path(const struct stp_peer_summary *summary)
{
	if (!summary->version) {
		printf("%-5s %8s %12s %10u %10s", "RoCE", "-", "-", summary->window, "-");
		return;
	}
	printf("v%-4u %8u ", summary->version, summary->datagram_size);
	if (summary->round_trip)
		printf("%9.1f us", (double)summary->round_trip / STP_USEC);
	else
		printf("%12s", "-");
	printf(" %10u %10u", summary->window, summary->credit);
}

void peers_print(const struct stp_report *report)
{
	if (report->num_peers)
		printf("\n%-8s %-8s %-5s %8s %12s %10s %10s %12s  %s\n", "PEER", "PID", "WIRE",
		       "DATAGRAM", "ROUND TRIP", "WINDOW", "CREDIT", "REPAIRED", "ADDRESS");
	for (u32 i = 0; i < report->num_peers; i++) {
		const struct stp_peer_report *peer = &report->peers[i];
		char address[INET6_ADDRSTRLEN];

		format_address(&peer->summary.address, address);
		printf("0x%06x %-8d ", peer->summary.first_qpn, pid_of(report, peer));
		print_path(&peer->summary);
		printf(" %12" PRIu64 "  %s\n", peer->summary.repaired_bytes, address);
	}
}
