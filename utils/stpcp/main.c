// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <locale.h>
#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "display.h"
#include "libstp/os/locate.h"
#include "stpcp.h"
#include "utils/common/options.h"

#define PROGRAM "stpcp"

static const char usage[] =
	"Usage: stpcp [OPTION...] FILE... ADDRESS[:PORT]\n"
	"       stpcp [OPTION...] --listen ADDRESS[:PORT] DIRECTORY\n"
	"Copies files over STP. The port is " DEFAULT_PORT
	" by default; write [ADDRESS]:PORT for IPv6.\n"
	"A sender needs the listener's token in STPCP_TOKEN. A listener that is given\n"
	"none there makes one up, and prints a command that has it.\n"
	"\n"
	"  --listen ADDRESS[:PORT]\n"
	"                   receive files into the directory\n"
	"  --replace        send: replace files that exist\n"
	"  --keep           listen: refuse senders' --replace\n"
	"  --once           listen: exit after one sender\n"
	"  --quiet          print only problems\n" OPTIONS_HELP "\n"
	"Examples:\n"
	"  stpcp --listen 192.0.2.1 incoming/\n"
	"  STPCP_TOKEN=... stpcp disk.img notes.txt 192.0.2.1\n";

/* Returns whether to listen. */
static bool read_options(int argc, char **argv, struct settings *settings)
{
	static const struct option options[] = {
		{ "listen", required_argument, NULL, 'l' }, { "replace", no_argument, NULL, 'r' },
		{ "keep", no_argument, NULL, 'k' },	    { "once", no_argument, NULL, 'o' },
		{ "quiet", no_argument, NULL, 'q' },	    { "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },	    { 0 },
	};

	for (int option; (option = options_next(argc, argv, options, PROGRAM, usage)) != -1;) {
		if (option == 'l')
			settings->place = optarg;
		settings->replace |= option == 'r';
		settings->keep |= option == 'k';
		settings->once |= option == 'o';
		settings->quiet |= option == 'q';
	}
	if (settings->place) {
		if (argc - optind != 1)
			options_refuse(PROGRAM, "name one directory, after the options", NULL);
		if (settings->replace)
			options_refuse(PROGRAM, "--replace is for the sender to ask", NULL);
		return true;
	}
	if (argc - optind < 2)
		options_refuse(PROGRAM, "name the files, and then an address", NULL);
	if (settings->keep || settings->once)
		options_refuse(PROGRAM, "--keep and --once need --listen", NULL);
	settings->place = argv[argc - 1];
	return false;
}

/* Cuts `place` in two. Returns the port, or NULL if it is malformed. */
static const char *split(char *place, const char **host)
{
	char *colon = strchr(place, ':'), *end;

	*host = place;
	if (*place == '[') {
		end = strchr(place, ']');
		if (!end || (end[1] && end[1] != ':'))
			return NULL;
		*host = place + 1;
		*end = '\0';
		colon = end[1] ? end + 1 : NULL;
	} else if (colon != strrchr(place, ':')) {
		colon = NULL;
	}
	if (!colon)
		return DEFAULT_PORT;
	*colon++ = '\0';
	return strtoul(colon, &end, 10) <= UINT16_MAX && end != colon && !*end ? colon : NULL;
}

static struct addrinfo *resolve(struct settings *settings)
{
	static char place[NI_MAXHOST];
	const struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	const char *port = memccpy(place, settings->place, '\0', sizeof(place))
				   ? split(place, &settings->host)
				   : NULL;
	struct addrinfo *found;
	int error;

	if (!port || !*settings->host)
		options_refuse(PROGRAM, "expected ADDRESS[:PORT], not", settings->place);
	error = getaddrinfo(settings->host, port, &hints, &found);
	if (error) {
		display_problem(settings->place, gai_strerror(error));
		exit(EXIT_FAILURE);
	}
	settings->address = found->ai_addr;
	return found;
}

/* stp-run knows which host to use. Without it, the system's own devices are all that there is. */
static void run_under_launcher(int argc, char **argv)
{
	const char *drivers = getenv("RDMAV_DRIVERS");
	char launcher[PATH_MAX], self[PATH_MAX];
	char **command;

	if ((drivers && strstr(drivers, "libstp")) ||
	    stp_locate(STP_PROGRAMS, "stp-run", launcher) ||
	    stp_locate(STP_PROGRAMS, PROGRAM, self))
		return;
	command = calloc(argc + 3, sizeof(*command));
	if (!command)
		return;
	command[0] = launcher;
	command[1] = "--";
	command[2] = self;
	memcpy(command + 3, argv + 1, (argc - 1) * sizeof(*argv));
	execv(launcher, command);
	free(command);
}

int main(int argc, char **argv)
{
	struct settings settings = {};
	bool listens = read_options(argc, argv, &settings), all_well;
	struct addrinfo *found;

	run_under_launcher(argc, argv);
	/* Names are most likely UTF-8, even where no locale says so. */
	if (!setlocale(LC_CTYPE, "") || MB_CUR_MAX == 1)
		(void)setlocale(LC_CTYPE, "C.UTF-8");
	(void)signal(SIGXFSZ, SIG_IGN);
	(void)signal(SIGPIPE, SIG_IGN);
	found = resolve(&settings);
	all_well = listens ? listen_for_files(&settings, argv[optind])
			   : send_files(&settings, argv + optind, argc - optind - 1);
	freeaddrinfo(found);
	return all_well ? EXIT_SUCCESS : EXIT_FAILURE;
}
