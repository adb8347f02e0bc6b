// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* stp-run prepares the environment and stpd, and then becomes the command. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device.h"
#include "environment.h"
#include "libstp/control/faults.h"
#include "libstp/os/log.h"
#include "rails.h"
#include "utils/common/fault_options.h"
#include "utils/kernel/device.h"

/* As env(1) and the shells have them. */
#define EXIT_OWN_FAILURE    125
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND	    127

static const char usage[] =
	"Usage: stp-run [OPTION...] [--] COMMAND [ARGUMENT...]\n"
	"Run a command with the software RDMA device stp0 present, and first in the list.\n"
	"If an interface has a device of rdma_stp.ko, that is used instead, unless\n"
	"--isolated, --port or --netdev leads elsewhere.\n"
	"\n"
	"  --netdev IF      use only this interface's addresses (repeatable)\n"
	"  --rails          a device for each interface: stp0, stp1 and so on\n"
	"  --path auto|udp  udp keeps even local traffic off shared memory (default auto)\n"
	"  --port N         use UDP port N, the same on every host (default 4791)\n"
	"  --isolated       a private device, which only the command and its children reach\n"
	"  --strict         refuse what a RoCE card would, the memlock limit included\n" OPTIONS_HELP
	"\n"
	"Faults, for the QPs of the command and its children:\n" FAULT_OPTIONS_HELP "\n"
	"Examples:\n"
	"  stp-run ibv_devinfo           describe the device\n"
	"  stp-run ib_write_bw           wait for a bandwidth test on one host,\n"
	"  stp-run ib_write_bw HOST      and run it from another\n"
	"  stp-run --netdev eth1 bash    a shell whose programs all see stp0 on eth1\n"
	"  stp-run --loss 1% ./my-test   test a program on a bad network\n"
	"\n"
	"The exit status is the command's; or 2 for bad usage, 125 if the device cannot\n"
	"be set up, 126 if the command cannot be run and 127 if it is not found.\n";

static void add_netdev(char *list, size_t size, const char *given)
{
	size_t length = strlen(list);
	char name[IF_NAMESIZE];

	/* Going through the index turns an alternative name into the main one. */
	if (!if_indextoname(if_nametoindex(given), name))
		options_refuse("stp-run", "no such interface", given);
	(void)snprintf(list + length, size - length, "%s%s", length ? "," : "", name);
	options_override("STP_NETDEV", "--netdev", list);
}

/* Returns whether the device is to be isolated. */
static bool parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "netdev", required_argument, NULL, 'n' }, { "rails", no_argument, NULL, 'r' },
		{ "path", required_argument, NULL, 'p' },   { "isolated", no_argument, NULL, 'i' },
		{ "strict", no_argument, NULL, 's' },	    OPTIONS_OF_FAULTS OPTIONS_COMMON,
	};
	char netdevs[(STP_MAX_NETDEVS + 1) * IF_NAMESIZE] = "";
	char faults_text[STP_FAULTS_TEXT_SIZE];
	struct stp_faults faults = {};
	bool isolated = false;
	int option;

	while ((option = options_next(argc, argv, options, "stp-run", usage)) >= 0) {
		if (option == 'n')
			add_netdev(netdevs, sizeof(netdevs), optarg);
		else if (option == 'r')
			options_override("STP_RAILS", "--rails", "on");
		else if (option == 'p')
			options_override("STP_PATH", "--path", optarg);
		else if (option == 's')
			options_override("STP_STRICT", "--strict", "on");
		else if (!options_take_fault(option, &faults))
			isolated = true;
	}
	stp_faults_format(&faults, faults_text);
	if (*faults_text)
		options_override("STP_FAULTS", "the faults", faults_text);
	if (optind == argc)
		options_refuse("stp-run", "no command given", NULL);
	return isolated;
}

static void check_netdevs(const struct stp_netdevs *netdevs)
{
	for (u32 i = 0; i < netdevs->count; i++) {
		if (!if_nametoindex(netdevs->name[i]))
			options_refuse("stp-run", "STP_NETDEV: no such interface",
				       netdevs->name[i]);
	}
}

/* A kernel device is always as strict as a card, and keeps local traffic off the wire. */
static bool set_up_device(const struct stp_settings *settings, bool isolated)
{
	struct kernel_device device;
	int error = isolated ? -ENODEV : kernel_device_choose(&device, settings);

	if (error == -ENODEV)
		return !unsetenv(STP_KERNEL_DEVICE_VARIABLE) &&
		       (isolated ? device_hold_private : device_hold)(settings);
	if (error)
		return false;
	kernel_device_close(&device);
	if (settings->udp_only)
		options_refuse(
			"stp-run",
			"--path udp needs --isolated or --port, in place of the kernel device",
			device.name);
	return !stp_settings_override(STP_KERNEL_DEVICE_VARIABLE, "the kernel device", device.name);
}

int main(int argc, char **argv)
{
	bool isolated = parse_options(argc, argv);
	struct stp_settings settings;

	options_read_settings(&settings);
	if (settings.netdevs.are_rails && !settings.netdevs.count) {
		rails_choose();
		options_read_settings(&settings);
	}
	check_netdevs(&settings.netdevs);
	if (!set_up_device(&settings, isolated) || !environment_add_device())
		return EXIT_OWN_FAILURE;

	execvp(argv[optind], argv + optind);
	stp_complain("cannot run '%s': %m", argv[optind]);
	return errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}
