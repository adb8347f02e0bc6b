/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The options that stp-run and stpctl fault share. */
#ifndef STP_UTILS_FAULT_OPTIONS_H
#define STP_UTILS_FAULT_OPTIONS_H

#include "options.h"

/* Their values run from here, in order. */
#define FIRST_FAULT_OPTION 0x100

#define FAULT_OPTION(index, name) { name, required_argument, NULL, FIRST_FAULT_OPTION + (index) },
#define OPTIONS_OF_FAULTS                 \
	FAULT_OPTION(0, "loss")           \
	FAULT_OPTION(1, "duplicate")      \
	FAULT_OPTION(2, "reorder")        \
	FAULT_OPTION(3, "corrupt")        \
	FAULT_OPTION(4, "delay")          \
	FAULT_OPTION(5, "outage")         \
	FAULT_OPTION(6, "qp-error-after") \
	FAULT_OPTION(7, "seed")

#define FAULT_OPTIONS_HELP                                                                      \
	"  --loss P%        drop this share of the packets sent\n"                              \
	"  --duplicate P%   send them twice\n"                                                  \
	"  --reorder P%     hold them back, for up to 1 ms\n"                                   \
	"  --corrupt P%     flip a bit, so that the receiver counts and drops them\n"           \
	"  --delay TIME     delay every packet sent, as in 200us, 5ms or 1s\n"                  \
	"  --outage T[+D]   pass nothing from T after a QP's first packet, for D or for ever\n" \
	"  --qp-error-after N  fail each QP once it has sent N packets\n"                       \
	"  --seed N         choose other packets (default 0)\n"

/* Returns whether the option was one of these. Exits with EXIT_USAGE at a bad value. */
bool options_take_fault(int option, struct stp_faults *faults);

#endif
