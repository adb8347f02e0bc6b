/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The command-line conventions that the programs share. */
#ifndef STP_UTILS_OPTIONS_H
#define STP_UTILS_OPTIONS_H

#include <getopt.h>

#include "libstp/control/settings.h"

#define EXIT_USAGE 2

/* These end every table of options, and every usage text's list of them. */
#define OPTIONS_COMMON                                                                \
	{ "port", required_argument, NULL, 'P' }, { "help", no_argument, NULL, 'h' }, \
		{ "version", no_argument, NULL, 'V' },                                \
	{                                                                             \
		0                                                                     \
	}
#define OPTIONS_HELP                           \
	"  --help           print this text\n" \
	"  --version        print the version\n"

/*
 * Returns the next of the program's own options, or -1 at the first operand. Handles the common
 * ones itself, and exits with EXIT_USAGE at a bad one.
 */
int options_next(int argc, char **argv, const struct option *options, const char *program,
		 const char *usage);

/* Names what is wrong, points to --help and exits with EXIT_USAGE. */
_Noreturn void options_refuse(const char *program, const char *problem, const char *argument);

/* These exit with EXIT_USAGE at a bad value. */
void options_override(const char *variable, const char *option, const char *value);
void options_read_settings(struct stp_settings *settings);

#endif
