/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The values that subcommands take. Each of these exits with EXIT_USAGE at a bad one. */
#ifndef STPCTL_BASE_ARGUMENTS_H
#define STPCTL_BASE_ARGUMENTS_H

#include "readout.h"
#include "ticker.h"
#include "utils/counters/harvest_file.h"

#define OPTIONS_OF_READOUTS                                                    \
	{ "all", no_argument, NULL, 'a' }, { "json", no_argument, NULL, 'j' }, \
		{ "prometheus", no_argument, NULL, 'm' },                      \
		{ "count", required_argument, NULL, 'c' },                     \
	{                                                                      \
		"interval", required_argument, NULL, 'i'                       \
	}

/* These take the options above, and return whether this was one of theirs. */
bool argument_style(int option, enum style *style);
bool argument_pace(int option, struct ticker *ticker);

u32 argument_count(const char *text);

/* Returns nanoseconds. */
u64 argument_seconds(const char *text);

/* A numeric IPv4 or IPv6 address of one machine. */
struct stp_gid argument_address(const char *text);

/* LID[:PORT], where the port is 1 by default. */
struct harvest_port argument_port(const char *text);

/* Takes the next operand, of which there must be no more after it. NULL if there is none. */
const char *argument_last(int argc, char **argv);

#endif
