/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the two ends of stpcp tell each other, in ordinary SENDs. The sender asks and the listener
 * replies, in turn. A file is an OFFER, an EXTENT and a long transfer for each stretch of data,
 * and a COMMIT. Any refusal ends the file.
 */
#ifndef STPCP_MESSAGE_H
#define STPCP_MESSAGE_H

#include <limits.h>
#include <stdint.h>

#define MESSAGE_MAGIC	"STPC"
#define MESSAGE_VERSION 2

enum message_type {
	MESSAGE_OFFER = 1, /* length, mode, flags; the text is the name */
	MESSAGE_EXTENT,	   /* offset, length */
	MESSAGE_COMMIT,
	MESSAGE_AGREE,
	MESSAGE_REFUSE, /* the text says why */
};

enum message_flag {
	MESSAGE_REPLACE = 1 << 0,
};

/* Big-endian on the wire. */
struct message {
	char magic[4];
	uint8_t version;
	uint8_t type;
	uint8_t flags;
	uint8_t reserved[5];
	uint32_t mode;
	uint64_t offset;
	uint64_t length;
	char text[NAME_MAX + 1];
};

_Static_assert(sizeof(struct message) == 288, "the format has changed");

#endif
