/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Child processes. */
#ifndef VERBS_CHILD_H
#define VERBS_CHILD_H

#include "endpoint.h"

/* Runs `body` in a forked child, which then exits with zero. */
pid_t child_start(struct endpoint *self, void (*body)(struct endpoint *self));

/* Returns its exit status, or minus the signal that ended it. */
int child_wait(pid_t child);

#endif
