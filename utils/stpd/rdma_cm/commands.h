/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Carries out what a program has put in its ring. */
#ifndef STPD_RDMA_CM_COMMANDS_H
#define STPD_RDMA_CM_COMMANDS_H

#include "session.h"

/* `number` counts the ring's commands, this one included. */
void command_perform(struct cm_session *session, const struct stp_cm_command *command, u64 number);

#endif
