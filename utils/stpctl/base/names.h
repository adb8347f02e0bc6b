/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The names of the device's numbers, as verbs and the InfiniBand specification have them. */
#ifndef STPCTL_BASE_NAMES_H
#define STPCTL_BASE_NAMES_H

#include "libstp/engine/wire/wire.h"

/* None returns NULL. */
const char *name_of_qp_type(u32 type);
const char *name_of_qp_state(u32 state);
const char *name_of_stage(u8 id);
const char *name_of_opcode(u8 opcode);
const char *name_of_syndrome(u8 syndrome);
const char *name_of_long_state(u8 state);
const char *name_of_status(u8 status);
const char *name_of_completion(u8 opcode);
const char *name_of_mad(const u8 mad[STP_MAD_SIZE]);

#endif
