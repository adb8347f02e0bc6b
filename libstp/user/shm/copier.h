/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Copies payloads into and out of an area's bounce buffer. On x86-64 the sender writes a long one
 * around its cache, because handing lines from one core's cache to another's can be much slower
 * than going through memory. The receiver therefore fetches ahead.
 */
#ifndef STP_USER_SHM_COPIER_H
#define STP_USER_SHM_COPIER_H

#include "libstp/engine/wire/packet.h"

/* A shorter payload always goes through the cache. */
#define STP_LEAST_STREAMED 4096

/* As stp_payload_read(). `to` is aligned to a cache line. */
int stp_copy_for_peer(const struct stp_packet *packet, u8 *to);

/* As stp_guarded_copy(), for the receiver, whose bytes may be in no cache. */
int stp_copy_from_afar(void *to, const void *from, size_t size);

#endif
