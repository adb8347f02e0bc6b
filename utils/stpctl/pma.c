// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The subcommands that prepare the way for perfquery and node_exporter. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "utils/stpctl/base/arguments.h"
#include "utils/stpctl/base/commands.h"
#include "utils/stpctl/base/format.h"
#include "libstp/control/client.h"
#include "libstp/os/log.h"
#include "utils/stpctl/base/sources.h"
#include "utils/common/options.h"
#include "utils/kernel/pma.h"

#define OPTIONS_TEXT \
	"\n  --json           print JSON\n  --port N         address the device on UDP port N (default 4791)\n" OPTIONS_HELP

/* Returns whether JSON is wanted. */
static bool parse_options(int argc, char **argv, const char *usage)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		OPTIONS_COMMON,
	};
	bool json = false;

	while (options_next(argc, argv, options, "stpctl", usage) == 'j')
		json = true;
	return json;
}

static bool call(struct stp_request *request, struct stp_reply *reply, const char *action)
{
	struct stp_settings settings;
	int socket, error;

	options_read_settings(&settings);
	socket = stp_control_start(&settings);
	if (socket < 0)
		return false;
	request->netdevs = settings.netdevs;
	error = stp_control_call(socket, request, NULL, reply, NULL);
	close(socket);
	if (error)
		stp_complain("stpd cannot %s: %s", action, strerror(-error));
	return !error;
}

static int print_result(bool json, const char *name, json_t *value)
{
	if (json)
		return !print_json(
			json_pack("{si so}", "version", JSON_FORMAT_VERSION, name, value));
	if (json_is_integer(value))
		printf("%" JSON_INTEGER_FORMAT "\n", json_integer_value(value));
	else if (value)
		puts(json_string_value(value));
	json_decref(value);
	return value ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_lid(int argc, char **argv)
{
	static const char usage[] =
		"Usage: stpctl lid [OPTION...] ADDRESS\n"
		"Print the LID by which perfquery reaches another host.\n" OPTIONS_TEXT
		"\nExample:\n  stp-run perfquery $(stpctl lid 192.0.2.7) 1\n";
	struct stp_request request = { .type = STP_REQUEST_PEER_LID };
	bool json = parse_options(argc, argv, usage);
	const char *address = argument_last(argc, argv);
	struct stp_reply reply;

	if (!address)
		options_refuse("stpctl", "no address given", NULL);
	request.gid = argument_address(address);
	if (!call(&request, &reply, "give the address a LID"))
		return EXIT_FAILURE;
	return print_result(json, "lid", json_integer(reply.lid));
}

static int print_remote_clear(bool json, bool is_allowed)
{
	return print_result(json, "remote_clear", json_string(is_allowed ? "on" : "off"));
}

static int kernel_remote_clear(const char *name, enum stp_remote_clear choice, bool json)
{
	struct kernel_device device;
	int error = kernel_device_open(&device, name);

	if (!error && choice != STP_REMOTE_CLEAR_AS_IS) {
		device.allows_remote_clears = choice == STP_REMOTE_CLEAR_ON;
		error = kernel_pma_allow_remote_clears(&device, device.allows_remote_clears);
	}
	kernel_device_close(&device);
	if (!error)
		return print_remote_clear(json, device.allows_remote_clears);
	stp_complain("cannot choose for the kernel device %s: %s", name,
		     error == -EPERM ? "that needs CAP_NET_ADMIN" : strerror(-error));
	return EXIT_FAILURE;
}

int command_remote_clear(int argc, char **argv)
{
	static const char usage[] =
		"Usage: stpctl remote-clear [OPTION...] [on|off]\n"
		"Show or choose whether other hosts may clear the PMA's counters.\n"
		"They may not until it is on.\n" OPTIONS_TEXT
		"\nExample:\n  stpctl remote-clear on\n";
	struct stp_request request = { .type = STP_REQUEST_REMOTE_CLEAR };
	bool json = parse_options(argc, argv, usage);
	const char *choice = argument_last(argc, argv);
	struct source source = { 0 };
	struct stp_reply reply;

	if (choice && !strcmp(choice, "on"))
		request.remote_clear = STP_REMOTE_CLEAR_ON;
	else if (choice && !strcmp(choice, "off"))
		request.remote_clear = STP_REMOTE_CLEAR_OFF;
	else if (choice)
		options_refuse("stpctl", "expected on or off, not", choice);
	if (!source_choose_device(&source))
		return EXIT_FAILURE;
	if (*source.kernel_device)
		return kernel_remote_clear(source.kernel_device, request.remote_clear, json);
	if (!call(&request, &reply, "store the choice"))
		return EXIT_FAILURE;
	return print_remote_clear(json, reply.remote_clear == STP_REMOTE_CLEAR_ON);
}

static bool find_tree(enum stp_server server, struct stp_reply *reply)
{
	struct stp_settings settings;
	int socket;

	options_read_settings(&settings);
	socket = stp_control_ask_for_tree(server, &settings, NULL, reply);
	if (socket >= 0)
		close(socket);
	return socket >= 0;
}

int command_sysfs(int argc, char **argv)
{
	static const char usage[] =
		"Usage: stpctl sysfs [OPTION...]\n"
		"Print the real directory that stands for /sys. It lasts while a command under\n"
		"stp-run does, so call this from such a command.\n" OPTIONS_TEXT
		"\nExample:\n  stp-run sh -c 'ls $(stpctl sysfs)/class/infiniband'\n";
	bool json = parse_options(argc, argv, usage);
	struct source source = { 0 };
	struct stp_reply reply;

	if (optind < argc)
		options_refuse("stpctl", "unexpected argument", argv[optind]);
	if (!source_choose_device(&source))
		return EXIT_FAILURE;
	if (*source.kernel_device)
		return print_result(json, "sysfs", json_string("/sys"));
	if (!find_tree(STP_DAEMON, &reply) ||
	    (reply.tree_is_shared && !stp_tree_is_in_reach(reply.tree) &&
	     !find_tree(STP_MIRROR, &reply)))
		return EXIT_FAILURE;
	if (!reply.tree_is_shared) {
		stp_complain(
			"no command is running under stp-run, so the directory would not last");
		return EXIT_NOT_RUNNING;
	}
	return print_result(json, "sysfs", json_sprintf("%s/sys", reply.tree));
}
