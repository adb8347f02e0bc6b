/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef TESTS_SIM_TRACE_H
#define TESTS_SIM_TRACE_H

#include "network.h"

/* Prints a line about the frame, if STP_SIM_TRACE is set. */
void sim_trace(const char *what, const struct sim_frame *frame);

#endif
