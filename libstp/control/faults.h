/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Faults in words, as in STP_FAULTS: "loss=1%,delay=5ms". The options have the same names. */
#ifndef STP_CONTROL_FAULTS_H
#define STP_CONTROL_FAULTS_H

#include "libstp/engine/abi/debug_config.h"

#define STP_FAULTS_TEXT_SIZE 256

/* Sets the fault called `name`. Returns NULL, or else what it expected. */
const char *stp_fault_parse(struct stp_faults *faults, const char *name, const char *value);

bool stp_faults_parse(struct stp_faults *faults, const char *text);

/* Empty if there are none. */
void stp_faults_format(const struct stp_faults *faults, char text[STP_FAULTS_TEXT_SIZE]);

#endif
