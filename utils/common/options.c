// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "options.h"

#include <stdio.h>
#include <stdlib.h>

#include "libstp/os/log.h"

void options_refuse(const char *program, const char *problem, const char *argument)
{
	if (argument)
		stp_complain("%s '%s'; see %s --help", problem, argument, program);
	else
		stp_complain("%s; see %s --help", problem, program);
	exit(EXIT_USAGE);
}

void options_override(const char *variable, const char *option, const char *value)
{
	if (stp_settings_override(variable, option, value))
		exit(EXIT_USAGE);
}

void options_read_settings(struct stp_settings *settings)
{
	if (stp_settings_read(settings))
		exit(EXIT_USAGE);
}

int options_next(int argc, char **argv, const struct option *options, const char *program,
		 const char *usage)
{
	for (;;) {
		const char *argument = argv[optind];
		int option = getopt_long(argc, argv, "+:h", options, NULL);

		switch (option) {
		case 'P':
			options_override("STP_PORT", "--port", optarg);
			break;
		case 'h':
			exit(fputs(usage, stdout) < 0 || fflush(stdout));
		case 'V':
			exit(printf("%s %s\n", program, STP_VERSION) < 0 || fflush(stdout));
		case ':':
			options_refuse(program, "missing value for", argument);
		case '?':
			options_refuse(program, "unknown option", argument);
		default:
			return option;
		}
	}
}
