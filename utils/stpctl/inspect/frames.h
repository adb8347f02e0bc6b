/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A tapped packet as the IP packets that a wire would show, in a pcap file. */
#ifndef STPCTL_INSPECT_FRAMES_H
#define STPCTL_INSPECT_FRAMES_H

#include "feed.h"

/* Errors show in the stream's state. */
void frames_begin(FILE *file);
void frames_write(FILE *file, const struct sighting *sighting);

#endif
