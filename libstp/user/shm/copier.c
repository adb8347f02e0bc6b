// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "copier.h"

#include "libstp/engine/verbs/tail.h"
#include "libstp/os/spans.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

/* The processor's own prefetching stops at the end of a page. */
#define FETCHED_AHEAD	4096
#define FETCHED_AT_ONCE 128

struct copy {
	u8 *to;
	const u8 *from;
	size_t size;
};

#ifdef __x86_64__
static void copy_around_cache(void *argument)
{
	const struct copy copy = *(const struct copy *)argument;
	size_t whole = copy.size & -STP_CACHE_LINE;

	for (size_t done = 0; done < whole; done += STP_CACHE_LINE) {
		const __m128i *from = (const void *)(copy.from + done);
		__m128i *to = (void *)(copy.to + done);

		_mm_stream_si128(to, _mm_loadu_si128(from));
		_mm_stream_si128(to + 1, _mm_loadu_si128(from + 1));
		_mm_stream_si128(to + 2, _mm_loadu_si128(from + 2));
		_mm_stream_si128(to + 3, _mm_loadu_si128(from + 3));
	}
	memcpy(copy.to + whole, copy.from + whole, copy.size - whole);
}

static int read_around_cache(struct copy *copy)
{
	int error = stp_guarded_call(copy_around_cache, copy);

	/* Nothing else keeps such stores ahead of later ones, even of a copy that failed. */
	_mm_sfence();
	return error;
}
#else
static int read_around_cache(struct copy *copy)
{
	return stp_guarded_copy(copy->to, copy->from, copy->size);
}
#endif

int stp_copy_for_peer(const struct stp_packet *packet, u8 *to)
{
	if (packet->length < STP_LEAST_STREAMED || packet->form == STP_PAYLOAD_BYTES ||
	    packet->num_spans != 1)
		return stp_payload_read(packet, to);
	return read_around_cache(
		&(struct copy){ to, stp_span_pointer(packet->spans), packet->length });
}

static void copy_fetching_ahead(void *argument)
{
	const struct copy copy = *(const struct copy *)argument;
	size_t fetched = 0, with_tail = copy.size + STP_TAIL_SIZE;

	for (size_t done = 0; done < copy.size; done += FETCHED_AT_ONCE) {
		for (; fetched < stp_min(done + FETCHED_AHEAD, with_tail);
		     fetched += STP_CACHE_LINE)
			__builtin_prefetch(copy.from + fetched, 0, 2);
		memcpy(copy.to + done, copy.from + done,
		       stp_min(copy.size - done, FETCHED_AT_ONCE));
	}
}

int stp_copy_from_afar(void *to, const void *from, size_t size)
{
	return stp_guarded_call(copy_fetching_ahead, &(struct copy){ to, from, size });
}
