// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fault_options.h"

#include <stdlib.h>

#include "libstp/control/faults.h"
#include "libstp/os/log.h"

bool options_take_fault(int option, struct stp_faults *faults)
{
	static const struct option options[] = { OPTIONS_OF_FAULTS };
	const char *name, *expected;

	if (option < FIRST_FAULT_OPTION)
		return false;
	name = options[option - FIRST_FAULT_OPTION].name;
	expected = stp_fault_parse(faults, name, optarg);
	if (!expected)
		return true;
	stp_complain("bad value '%s' for --%s: expected %s", optarg, name, expected);
	exit(EXIT_USAGE);
}
