// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "status_parts.h"

#include <stdio.h>
#include <string.h>

#include "libstp/control/faults.h"
#include "utils/stpctl/base/names.h"
#include "utils/stpctl/base/format.h"

#define STAGE_NAMES_SIZE (STP_MAX_STAGES * sizeof("uc-responder"))

struct qp_text {
	char peer[INET6_ADDRSTRLEN];
	char receive_list[STAGE_NAMES_SIZE];
	char transmit_list[STAGE_NAMES_SIZE];
	const char *path; /* NULL if it has no peer */
};

/* With a space between two. */
static void name_stages(char *to, struct stp_stage_ids list)
{
	for (u32 i = 0; i < stp_min(list.count, STP_MAX_STAGES); i++)
		to = stpcpy(stpcpy(to, i ? " " : ""), name_of_stage(list.id[i]));
}

static struct qp_text format_qp(const struct stp_qp_summary *summary)
{
	struct qp_text text = {};

	if (summary->path != STP_PATH_NONE)
		text.path = summary->path == STP_PATH_LOCAL ? "local" : "udp";
	format_address(&summary->peer, text.peer);
	name_stages(text.receive_list, summary->receive_list);
	name_stages(text.transmit_list, summary->transmit_list);
	return text;
}

static json_t *stages_json(char *names)
{
	json_t *array = json_array();

	while (names && *names)
		json_array_append_new(array, json_string(strsep(&names, " ")));
	return array;
}

static json_t *qp_json(const struct stp_report *report, const struct stp_qp_report *qp)
{
	const struct stp_qp_summary *summary = &qp->entry.summary;
	struct qp_text text = format_qp(summary);
	json_t *peer = text.path ? json_pack("{ss si}", "address", text.peer, "qpn",
					     (int)summary->peer_qpn)
				 : json_null();

	return json_pack("{si si ss ss ss? so so so}", "qpn", (int)qp->entry.qpn, "pid",
			 report->contexts[qp->context].pid, "type", name_of_qp_type(qp->entry.type),
			 "state", name_of_qp_state(summary->state), "path", text.path, "peer", peer,
			 "receive_list", stages_json(text.receive_list), "transmit_list",
			 stages_json(text.transmit_list));
}

json_t *qps_json(const struct stp_report *report)
{
	json_t *array = json_array();

	for (u32 i = 0; i < report->num_qps; i++)
		json_array_append_new(array, qp_json(report, &report->qps[i]));
	return array;
}

void qps_print(const struct stp_report *report)
{
	if (report->num_qps)
		printf("\n%-8s %-8s %-4s %-5s %-5s %s\n", "QP", "PID", "TYPE", "STATE", "PATH",
		       "PEER");
	for (u32 i = 0; i < report->num_qps; i++) {
		const struct stp_qp_entry *qp = &report->qps[i].entry;
		struct qp_text text = format_qp(&qp->summary);

		printf("0x%06x %-8d %-4s %-5s ", qp->qpn,
		       report->contexts[report->qps[i].context].pid, name_of_qp_type(qp->type),
		       name_of_qp_state(qp->summary.state));
		if (text.path)
			printf("%-5s 0x%06x at %s\n", text.path, qp->summary.peer_qpn, text.peer);
		else
			printf("%-5s -\n", "-");
		if (*text.receive_list)
			printf("  receive:  %s\n", text.receive_list);
		if (*text.transmit_list)
			printf("  transmit: %s\n", text.transmit_list);
	}
}

static json_t *number_or_null(bool is_given, u32 number)
{
	return is_given ? json_integer(number) : json_null();
}

json_t *debug_config_json(const struct stp_debug_config *config)
{
	const struct stp_selector *faulted = &config->faulted;
	char faults[STP_FAULTS_TEXT_SIZE];

	stp_faults_format(&config->faults, faults);
	return json_pack("{ss so so ss so}", "faults", faults, "pid",
			 number_or_null(faulted->process, faulted->process), "qpn",
			 number_or_null(faulted->qpn, faulted->qpn), "link",
			 config->link_is_down ? "down" : "up", "emit_cpu",
			 number_or_null(config->emit_cpu, config->emit_cpu - 1));
}

static void print_faults(const struct stp_debug_config *config)
{
	char faults[STP_FAULTS_TEXT_SIZE];

	stp_faults_format(&config->faults, faults);
	if (config->faulted.qpn)
		printf("Faults on QP 0x%06x", config->faulted.qpn);
	else
		printf("Faults on every QP");
	if (config->faulted.process)
		printf(" of process %u", config->faulted.process);
	printf(": %s\n", faults);
}

bool debug_config_print(const struct stp_debug_config *config)
{
	if (stp_faults_any(&config->faults))
		print_faults(config);
	if (config->link_is_down)
		puts("The port is held down; stpctl fault --link up brings it back.");
	if (config->emit_cpu)
		printf("The stage emit is bound to processor %u.\n", config->emit_cpu - 1);
	return stp_faults_any(&config->faults) || config->link_is_down || config->emit_cpu;
}
