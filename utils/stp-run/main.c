// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* stp-run prepares the environment and stpd, and then becomes the command. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "environment.h"
#include "libstp/control/client.h"
#include "libstp/os/log.h"
#include "utils/common/options.h"

/* As env(1) and the shells have them. */
#define EXIT_OWN_FAILURE    125
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND	    127

static const char usage[] =
	"Usage: stp-run [OPTION...] [--] COMMAND [ARGUMENT...]\n"
	"Run a command with the software RDMA device stp0 present.\n"
	"\n"
	"  --netdev IF      use only this interface's addresses (repeatable)\n"
	"  --path auto|udp  udp keeps even local traffic off shared memory (default auto)\n"
	"  --port N         use UDP port N, the same on every host (default 4791)\n" OPTIONS_HELP
	"\n"
	"Examples:\n"
	"  stp-run ibv_devinfo           describe the device\n"
	"  stp-run ib_write_bw           wait for a bandwidth test on one host,\n"
	"  stp-run ib_write_bw HOST      and run it from another\n"
	"  stp-run --netdev eth1 bash    a shell whose programs all see stp0 on eth1\n"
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

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "netdev", required_argument, NULL, 'n' },
		{ "path", required_argument, NULL, 'p' },
		OPTIONS_COMMON,
	};
	char netdevs[(STP_MAX_NETDEVS + 1) * IF_NAMESIZE] = "";
	int option;

	while ((option = options_next(argc, argv, options, "stp-run", usage)) >= 0) {
		if (option == 'n')
			add_netdev(netdevs, sizeof(netdevs), optarg);
		else
			options_override("STP_PATH", "--path", optarg);
	}
	if (optind == argc)
		options_refuse("stp-run", "no command given", NULL);
}

static void check_netdevs(const struct stp_netdevs *netdevs)
{
	for (u32 i = 0; i < netdevs->count; i++) {
		if (!if_nametoindex(netdevs->name[i]))
			options_refuse("stp-run", "STP_NETDEV: no such interface",
				       netdevs->name[i]);
	}
}

/* Makes stpd stay for as long as this process, whatever it becomes. */
static bool hold_device(const struct stp_settings *settings)
{
	struct stp_request request = { .type = STP_REQUEST_VIEW, .netdevs = settings->netdevs };
	struct stp_fds self = { 0 };
	struct stp_reply reply;
	int socket = stp_control_start(settings);
	int error;

	if (socket < 0)
		return false;
	/* Without a pidfd, the command starts stpd again if it is slow to look for the device. */
	self.fd[0] = (int)syscall(SYS_pidfd_open, getpid(), 0);
	self.count = self.fd[0] >= 0;
	error = stp_control_call(socket, &request, &self, &reply, NULL);
	stp_fds_close(&self);
	close(socket);

	if (error)
		stp_complain("stpd cannot set up the device: %s", strerror(-error));
	else if (reply.port_error)
		stp_complain(
			"cannot take UDP port %u: %s. Local traffic still works, through shared "
			"memory; to reach other hosts, use --port N with the same free port on "
			"every host",
			settings->udp_port, strerror(reply.port_error));
	return !error;
}

int main(int argc, char **argv)
{
	struct stp_settings settings;

	parse_options(argc, argv);
	options_read_settings(&settings);
	check_netdevs(&settings.netdevs);
	if (!hold_device(&settings) || !environment_add_device())
		return EXIT_OWN_FAILURE;

	execvp(argv[optind], argv + optind);
	stp_complain("cannot run '%s': %m", argv[optind]);
	return errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}
