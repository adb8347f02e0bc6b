// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The subcommands that change how the device treats its traffic. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libstp/control/client.h"
#include "libstp/os/log.h"
#include "status_parts.h"
#include "target.h"
#include "utils/common/fault_options.h"
#include "utils/kernel/debug.h"
#include "utils/stpctl/base/arguments.h"
#include "utils/stpctl/base/commands.h"
#include "utils/stpctl/base/format.h"

#define COMMON_HELP                       \
	"  --json           print JSON\n" \
	"  --port N         address the device on UDP port N (default 4791)\n" OPTIONS_HELP

static const char fault_usage[] =
	"Usage: stpctl fault [OPTION...]\n"
	"Break the device's traffic on purpose, and show what is in force. These replace\n"
	"any earlier ones, and act on running QPs and on later ones:\n"
	"\n" FAULT_OPTIONS_HELP SELECTOR_OPTIONS_HELP "\n"
	"  --qp-error       fail the chosen QPs now\n"
	"  --link down|up   take the port down, as a pulled cable would, or bring it back\n"
	"  --clear          end all faults, and bring the port back\n" COMMON_HELP "\n"
	"Examples:\n"
	"  stpctl fault --loss 1% --delay 2ms\n"
	"  stpctl fault --pid 4711 --qp-error\n"
	"  stpctl fault --link down; sleep 1; stpctl fault --link up\n";

static const char bind_usage[] =
	"Usage: stpctl bind [OPTION...] [emit CPU|emit off]\n"
	"Run a stage on a processor of its own, or show which is.\n"
	"The stage emit then sends over UDP while the next batch is being built.\n"
	"\n" COMMON_HELP "\n"
	"Example:\n"
	"  stpctl bind emit 3\n";

static bool has_qp_in_use(const struct stp_report *report, const struct stp_selector *selector)
{
	for (u32 i = 0; i < report->num_qps; i++) {
		const struct stp_qp_entry *qp = &report->qps[i].entry;

		if (stp_selects(selector, report->contexts[report->qps[i].context].pid, qp->qpn) &&
		    qp->summary.state != STP_QP_RESET && qp->summary.state != STP_QP_ERR)
			return true;
	}
	return false;
}

static bool may_fail_qps(const struct target *target, const struct stp_selector *selector)
{
	const struct stp_report *report;
	bool has_any;

	if (!source_fetch(&target->source, &report) || !report)
		return false;
	has_any = has_qp_in_use(report, selector);
	stp_report_free(report);
	if (!has_any)
		stp_complain("no such QP is in use; stpctl status lists them");
	return has_any;
}

static int update_debug(const struct target *target, const struct stp_debug_update *update)
{
	struct stp_request request = { .type = STP_REQUEST_DEBUG_UPDATE, .update = *update };
	struct stp_reply reply;
	int error;

	if (update->changes & STP_CHANGE_QP_ERROR && !may_fail_qps(target, &update->config.faulted))
		return EXIT_FAILURE;
	error = target->control < 0
			? kernel_update_debug(&target->kernel, update)
			: stp_control_call(target->control, &request, NULL, &reply, NULL);
	if (error)
		return target_complain(target, "change the device", error);
	target_await_programs(target);
	return EXIT_SUCCESS;
}

static int show(const struct target *target, bool json)
{
	const struct stp_report *report;
	struct stp_debug_config config;

	if (!source_fetch(&target->source, &report) || !report)
		return EXIT_FAILURE;
	config = report->port.shared_debug.config;
	stp_report_free(report);
	if (json)
		return !print_json(json_pack("{si so}", "version", JSON_FORMAT_VERSION, "orders",
					     debug_config_json(&config)));
	if (!debug_config_print(&config))
		puts("No fault is in force, and no stage is bound.");
	return EXIT_SUCCESS;
}

static int update_and_show(const struct stp_debug_update *update, bool json)
{
	struct target target;
	int status = target_open(&target, false);

	if (!status && update->changes)
		status = update_debug(&target, update);
	if (!status)
		status = show(&target, json);
	target_close(&target);
	return status;
}

static void take_fault_option(int option, struct stp_debug_update *update)
{
	struct stp_debug_config *config = &update->config;

	if (options_take_fault(option, &config->faults)) {
		update->changes |= STP_CHANGE_FAULTS;
	} else if (option == 'e') {
		update->changes |= STP_CHANGE_QP_ERROR;
	} else if (option == 'c') {
		update->changes |= STP_CHANGE_FAULTS | STP_CHANGE_LINK;
	} else if (!selector_take_option(option, &config->faulted)) {
		update->changes |= STP_CHANGE_LINK;
		config->link_is_down = !strcmp(optarg, "down");
		if (!config->link_is_down && strcmp(optarg, "up") != 0)
			options_refuse("stpctl", "--link takes down or up, not", optarg);
	}
}

int command_fault(int argc, char **argv)
{
	static const struct option options[] = {
		OPTIONS_OF_FAULTS OPTIONS_OF_SELECTORS{ "qp-error", no_argument, NULL, 'e' },
		{ "link", required_argument, NULL, 'l' },
		{ "clear", no_argument, NULL, 'c' },
		{ "json", no_argument, NULL, 'j' },
		OPTIONS_COMMON,
	};
	struct stp_debug_update update = {};
	const struct stp_debug_config *config = &update.config;
	bool json = false;
	int option;

	while ((option = options_next(argc, argv, options, "stpctl", fault_usage)) >= 0) {
		if (option == 'j')
			json = true;
		else
			take_fault_option(option, &update);
	}
	if (optind < argc)
		options_refuse("stpctl", "unexpected argument", argv[optind]);
	if ((config->faulted.process || config->faulted.qpn) && !stp_faults_any(&config->faults) &&
	    !(update.changes & STP_CHANGE_QP_ERROR))
		options_refuse("stpctl", "--qp and --pid need a fault; --outage 0 cuts QPs off",
			       NULL);
	return update_and_show(&update, json);
}

static u32 parse_cpu(const char *text)
{
	u32 cpu;

	if (!strcmp(text, "off"))
		return 0;
	cpu = strcmp(text, "0") ? argument_count(text) : 0;
	if (cpu >= sysconf(_SC_NPROCESSORS_CONF))
		options_refuse("stpctl", "this machine has no processor", text);
	return cpu + 1;
}

int command_bind(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		OPTIONS_COMMON,
	};
	struct stp_debug_update update = {};
	const char *cpu;
	bool json = false;

	while (options_next(argc, argv, options, "stpctl", bind_usage) == 'j')
		json = true;
	if (optind == argc)
		return update_and_show(&update, json);
	if (strcmp(argv[optind++], "emit") != 0)
		options_refuse("stpctl", "only the stage emit can be bound, not", argv[optind - 1]);
	cpu = argument_last(argc, argv);
	if (!cpu)
		options_refuse("stpctl", "name a processor, or off", NULL);
	update.changes = STP_CHANGE_EMIT_CPU;
	update.config.emit_cpu = parse_cpu(cpu);
	return update_and_show(&update, json);
}
