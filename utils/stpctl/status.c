// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "utils/stpctl/base/commands.h"
#include "utils/stpctl/base/format.h"
#include "inspect/status_parts.h"
#include "inspect/status_peers.h"
#include "utils/stpctl/base/sources.h"
#include "utils/common/options.h"

static const char usage[] =
	"Usage: stpctl status [--json] [--port N]\n"
	"Show the device's addresses, its users, their QPs and peers, and its counters.\n"
	"Exits with 3 if there is neither a kernel device nor an stpd, which leaves a\n"
	"second after its last user.\n"
	"\n"
	"  --json           print JSON, with every counter\n"
	"  --port N         address the device on UDP port N (default 4791)\n" OPTIONS_HELP "\n"
	"Examples:\n"
	"  stpctl status\n"
	"  stpctl status --json | jq .gids\n";

static json_t *gids_json(const struct stp_port_state *port)
{
	json_t *array = json_array();
	struct gid_text text;

	for (int i = 0; i < STP_GID_TABLE_SIZE; i++) {
		if (format_gid(&port->gids[i], &text))
			json_array_append_new(array,
					      json_pack("{si ss ss}", "index", i, "address",
							text.address, "netdev", text.netdev));
	}
	return array;
}

static json_t *context_json(const struct stp_context_report *context)
{
	struct context_text text = format_context(context);

	return json_pack("{si ss ss sI sI sI so}", "pid", context->pid, "command", text.command,
			 "path", text.path, "qps", (json_int_t)context->num_qps, "cqs",
			 (json_int_t)context->num_cqs, "mrs", (json_int_t)context->num_mrs,
			 "counters", format_counters_json(&context->counters));
}

static json_t *listeners_json(const struct stp_report *report)
{
	json_t *array = json_array();

	for (u32 i = 0; i < report->num_listeners; i++) {
		const struct stp_listener_report *listener = &report->listeners[i];
		struct listener_text text = format_listener(listener);

		json_array_append_new(array,
				      json_pack("{ss ss si si}", "port_space", text.port_space,
						"address", text.address, "port", listener->port,
						"waiting", (int)listener->waiting));
	}
	return array;
}

static json_t *report_json(const struct stp_report *report)
{
	json_t *contexts = json_array();

	for (u32 i = 0; i < report->num_contexts; i++)
		json_array_append_new(contexts, context_json(&report->contexts[i]));
	return json_pack("{si sb ss ss si si ss? so so so so so so so}", "version",
			 JSON_FORMAT_VERSION, "running", true, "device",
			 format_device(report->kernel_device).name, "host",
			 *report->kernel_device ? "kernel" : "user", "pid", report->pid, "udp_port",
			 (int)report->udp_port, "udp_port_error",
			 report->port_error ? strerror(report->port_error) : NULL, "gids",
			 gids_json(&report->port), "contexts", contexts, "qps", qps_json(report),
			 "peers", peers_json(report), "orders",
			 debug_config_json(&report->port.shared_debug.config), "listeners",
			 listeners_json(report), "counters", format_counters_json(&report->totals));
}

static void print_gids(const struct stp_port_state *port)
{
	struct gid_text text;

	printf("\n%-5s %-16s %s\n", "GID", "INTERFACE", "ADDRESS");
	for (int i = 0; i < STP_GID_TABLE_SIZE; i++) {
		if (format_gid(&port->gids[i], &text))
			printf("%-5d %-16s %s\n", i, text.netdev, text.address);
	}
}

static void print_contexts(const struct stp_report *report)
{
	if (!report->num_contexts) {
		printf("\nNo program has the device open.\n");
		return;
	}
	printf("\n%-8s %-16s %-4s %7s %7s %7s\n", "PID", "COMMAND", "PATH", "QPS", "CQS", "MRS");
	for (u32 i = 0; i < report->num_contexts; i++) {
		const struct stp_context_report *context = &report->contexts[i];
		struct context_text text = format_context(context);

		printf("%-8d %-16s %-4s %7u %7u %7u\n", context->pid, text.command, text.path,
		       context->num_qps, context->num_cqs, context->num_mrs);
	}
}

static void print_listeners(const struct stp_report *report)
{
	if (report->num_listeners)
		printf("\n%-8s %5s %7s  %s\n", "LISTENER", "PORT", "WAITING", "ADDRESS");
	for (u32 i = 0; i < report->num_listeners; i++) {
		const struct stp_listener_report *listener = &report->listeners[i];
		struct listener_text text = format_listener(listener);

		printf("%-8s %5u %7u  %s\n", text.port_space, listener->port, listener->waiting,
		       text.address);
	}
}

static void print_counters(const struct stp_counters *counters)
{
	const char *gap = "\n";

	for (int i = 0; i < STP_NUM_COUNTERS; i++) {
		if (!counters->value[i])
			continue;
		printf("%s%-22s %15" PRIu64 "  %s\n", gap, stp_counter_info[i].name,
		       counters->value[i], stp_counter_info[i].meaning);
		gap = "";
	}
}

static void print_report(const struct stp_report *report)
{
	printf("%s: port %s, MTU %u, UDP port %u, ", format_device(report->kernel_device).name,
	       report->port.active ? "active" : "down", stp_roce_mtu(report->port.link_mtu),
	       report->udp_port);
	if (*report->kernel_device)
		printf("in the kernel\n");
	else
		printf("stpd process %d\n", report->pid);
	if (report->port_error)
		printf("The UDP port cannot be taken (%s): only this user's programs on this host "
		       "reach each other.\n",
		       strerror(report->port_error));
	debug_config_print(&report->port.shared_debug.config);
	print_gids(&report->port);
	print_contexts(report);
	qps_print(report);
	peers_print(report);
	print_listeners(report);
	print_counters(&report->totals);
}

static int print_not_running(u16 udp_port, bool json)
{
	if (!json)
		printf("stpd is not running for UDP port %u; stp-run starts it.\n", udp_port);
	else if (!print_json(
			 json_pack("{si sb}", "version", JSON_FORMAT_VERSION, "running", false)))
		return EXIT_FAILURE;
	return EXIT_NOT_RUNNING;
}

int command_status(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		OPTIONS_COMMON,
	};
	const struct stp_report *report;
	struct source source = { 0 };
	bool json = false, printed = true;

	while (options_next(argc, argv, options, "stpctl", usage) == 'j')
		json = true;
	if (optind < argc)
		options_refuse("stpctl", "unexpected argument", argv[optind]);
	if (!source_choose_device(&source) || !source_fetch(&source, &report))
		return EXIT_FAILURE;
	if (!report)
		return print_not_running(source.settings.udp_port, json);
	if (json)
		printed = print_json(report_json(report));
	else
		print_report(report);
	stp_report_free(report);
	return printed ? EXIT_SUCCESS : EXIT_FAILURE;
}
