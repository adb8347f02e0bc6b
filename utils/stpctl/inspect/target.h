/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The device that a debug update or a tap is for, on either host. */
#ifndef STPCTL_INSPECT_TARGET_H
#define STPCTL_INSPECT_TARGET_H

#include "utils/kernel/device.h"
#include "utils/stpctl/base/sources.h"

#define OPTIONS_OF_SELECTORS \
	{ "qp", required_argument, NULL, 'q' }, { "pid", required_argument, NULL, 'p' },

#define SELECTOR_OPTIONS_HELP                                               \
	"  --qp N           only the QP with this number, such as 0x1a2b\n" \
	"  --pid N          only this process's QPs\n"

struct target {
	struct source source;
	struct kernel_device kernel;
	int control; /* to stpd, or -1 for a kernel device */
};

/* Returns whether the option was one of those above. */
bool selector_take_option(int option, struct stp_selector *selector);

/* Returns an exit status, having said why unless it is zero. Only `starts` makes it start stpd. */
int target_open(struct target *target, bool starts);
void target_close(struct target *target);

/* Says why `action` failed, and returns the exit status. */
int target_complain(const struct target *target, const char *action, int error);

/* Waits until every program has applied the last change. One that is stopped gets a warning. */
void target_await_programs(const struct target *target);

#endif
