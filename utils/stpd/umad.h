/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The open umad files, through which programs query PMAs. Failures are a negative errno. */
#ifndef STPD_UMAD_H
#define STPD_UMAD_H

#include "libstp/control/messages.h"

/* Takes over `writer` if it succeeds. With an empty name the file is that of stpd's own device. */
int umad_file_open(int writer, const struct stp_request *request);

int umad_file_send(int reader, const struct stp_umad *request);

/* Returns whether a file was waiting for this answer. */
bool umad_take_answer(const struct stp_gid *source, const u8 mad[STP_MAD_SIZE]);

#endif
