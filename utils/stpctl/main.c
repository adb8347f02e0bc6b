// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* stpctl is the operator's tool. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "utils/stpctl/base/commands.h"
#include "libstp/os/log.h"
#include "utils/common/options.h"

static const char usage[] =
	"Usage: stpctl COMMAND [OPTION...]\n"
	"Inspect the software RDMA device that stp-run would use: the kernel's if there\n"
	"is one, else stp0 of the user host. STP_NETDEV=IF chooses among several.\n"
	"\n"
	"  status           show its addresses, its users, their QPs and its counters\n"
	"  counters         show or watch the 64-bit counters, here or on another host\n"
	"  trace            print each packet and completion\n"
	"  capture          write its packets to a file for Wireshark\n"
	"  fault            lose, delay or spoil packets, take the link down, fail a QP\n"
	"  bind             run a stage on a processor of its own\n"
	"  doctor           check that it works here, and say what to do if not\n"
	"  harvest          accumulate 64-bit totals from a card's narrow counters\n"
	"  lid              print the LID by which perfquery reaches another host\n"
	"  remote-clear     choose whether other hosts may clear perfquery's counters\n"
	"  sysfs            print the real directory that stands for /sys\n"
	"\n"
	"  --port N         address the device on UDP port N (default 4791)\n" OPTIONS_HELP "\n"
	"Examples:\n"
	"  stpctl doctor                    is everything in order?\n"
	"  stpctl counters --watch          what is moving now?\n"
	"  stpctl trace --help              each command has a --help of its own\n"
	"\n"
	"The exit status is 0 for success, 1 for a failure, 2 for bad usage, and 3 if the\n"
	"command needs a running device and there is none.\n";

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "status", command_status }, { "counters", command_counters },
	{ "trace", command_trace },   { "capture", command_capture },
	{ "fault", command_fault },   { "bind", command_bind },
	{ "doctor", command_doctor }, { "harvest", command_harvest },
	{ "lid", command_lid },	      { "remote-clear", command_remote_clear },
	{ "sysfs", command_sysfs },
};

static int run(const struct command *command, int argc, char **argv)
{
	int status;

	optind = 1;
	status = command->run(argc, argv);
	if (!fflush(stdout) && !ferror(stdout))
		return status;
	stp_complain("cannot write the output: %m");
	return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	static const struct option options[] = { OPTIONS_COMMON };

	(void)signal(SIGXFSZ, SIG_IGN);
	options_next(argc, argv, options, "stpctl", usage);
	if (optind == argc)
		options_refuse("stpctl", "no command given", NULL);
	for (size_t i = 0; i < STP_ARRAY_SIZE(commands); i++) {
		if (!strcmp(commands[i].name, argv[optind]))
			return run(&commands[i], argc - optind, argv + optind);
	}
	options_refuse("stpctl", "unknown command", argv[optind]);
}
