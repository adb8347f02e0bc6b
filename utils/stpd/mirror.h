/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A mirror keeps a copy of a tree for the programs of a container that cannot reach stpd's. Only
 * values pass between the two, since a directory's descriptor would lead on to all its container.
 */
#ifndef STPD_MIRROR_H
#define STPD_MIRROR_H

#include "requests.h"

/* In stpd: returns a memfd with all that the tree shows. Failures are a negative errno. */
int mirror_describe(const struct tree *tree);

/* The rest are for the mirror's own process. */
int mirror_start(const struct stp_settings *settings);
int mirror_serve(struct client *client, struct exchange *exchange);
void mirror_stop(void);

#endif
