/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Copies payloads into a channel's arena, either through the cache or around it. Handing lines from
 * one core's cache to another's is the quickest way on some processors, and ten times slower than
 * memory on others, and threads move. So the copier times the stream, and now and then tries the
 * other way.
 */
#ifndef STP_USER_SHM_COPIER_H
#define STP_USER_SHM_COPIER_H

#include "libstp/engine/wire/packet.h"

/* A shorter payload always goes through the cache. */
#define STP_LEAST_STREAMED 4096

/* Starts zeroed. */
struct stp_copier {
	u64 since;	/* when the stretch began */
	u64 usual_time; /* of the latest stretch that was no trial */
	u32 bytes;
	u32 stretches; /* since the latest trial */
	bool bypasses_cache;
};

/* After each arena's worth of bytes. May change the way. */
void stp_copier_end_stretch(struct stp_copier *copier, u64 now);

/* As stp_payload_read(). `to` is aligned to a cache line. */
int stp_copier_read(struct stp_copier *copier, const struct stp_packet *packet, u8 *to);

/* As stp_guarded_copy(), for the receiver, whose bytes may be in no cache. */
int stp_copy_from_afar(void *to, const void *from, size_t size);

#endif
