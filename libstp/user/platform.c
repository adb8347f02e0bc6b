// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The engine's memory, randomness and clock, in a process. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libstp/user/base/context.h"
#include "libstp/os/clock.h"
#include "libstp/os/random.h"
#include "libstp/os/spans.h"

/* Rings this large are mapped, so that only the pages in use take memory. */
#define LEAST_MAPPED_RING (128UL * 1024)

/* Where the engine is optimised as one program. */
#define STP_INLINE_EVERYWHERE inline __attribute__((__always_inline__))

void *stp_host_alloc(size_t size)
{
	return calloc(1, size);
}

void stp_host_free(void *memory)
{
	free(memory);
}

void *stp_host_alloc_ring(size_t size)
{
	void *memory;

	if (size < LEAST_MAPPED_RING)
		return posix_memalign(&memory, STP_CACHE_LINE, size) ? NULL
								     : memset(memory, 0, size);
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return memory == MAP_FAILED ? NULL : memory;
}

void stp_host_free_ring(void *memory, size_t size)
{
	if (size < LEAST_MAPPED_RING)
		free(memory);
	else
		munmap(memory, size);
}

u32 stp_host_random(struct stp_engine *engine)
{
	struct stp_context *context = stp_context_of_engine(engine);

	if (!context->num_randoms) {
		/* It worked when the context was opened. Should it fail now, keys must still
		 * differ. */
		if (stp_random_fill(context->randoms, sizeof(context->randoms)))
			for (u32 i = 0; i < STP_ARRAY_SIZE(context->randoms); i++)
				context->randoms[i] = context->randoms[i] * 69069 + stp_now();
		context->num_randoms = STP_ARRAY_SIZE(context->randoms);
	}
	return context->randoms[--context->num_randoms];
}

u64 stp_host_timestamp(struct stp_engine *engine)
{
	(void)engine;
	return stp_now();
}

STP_INLINE_EVERYWHERE int stp_host_write(const struct stp_span *to, const void *from)
{
	return stp_guarded_copy(stp_span_pointer(to), from, to->length);
}

STP_INLINE_EVERYWHERE int stp_host_read(const struct stp_span *from, void *to)
{
	return stp_guarded_copy(to, stp_span_pointer(from), from->length);
}

struct sum {
	u32 crc;
	const struct stp_span *span;
};

static void add_span(void *argument)
{
	struct sum *sum = argument;

	sum->crc = stp_host_crc32c(sum->crc, stp_span_pointer(sum->span), sum->span->length);
}

int stp_host_crc32c_span(u32 *crc, const struct stp_span *span)
{
	struct sum sum = { *crc, span };
	int error = stp_guarded_call(add_span, &sum);

	*crc = sum.crc;
	return error;
}

struct atomic {
	u64 *word;
	u8 operation;
	u64 value;
	u64 seen;
};

static void perform(void *argument)
{
	struct atomic *atomic = argument;

	if (atomic->operation == STP_OP_COMPARE_SWAP)
		__atomic_compare_exchange_n(atomic->word, &atomic->seen, atomic->value, false,
					    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
	else if (atomic->operation == STP_OP_FETCH_ADD)
		atomic->seen = __atomic_fetch_add(atomic->word, atomic->value, __ATOMIC_SEQ_CST);
	else
		__atomic_store_n(atomic->word, atomic->value, __ATOMIC_RELEASE);
}

int stp_host_atomic(const struct stp_span *word, u8 operation, u64 value, u64 compare,
		    u64 *original)
{
	struct atomic atomic = { stp_span_pointer(word), operation, value, compare };
	int error = stp_guarded_call(perform, &atomic);

	*original = atomic.seen;
	return error;
}

int stp_host_pull(struct stp_engine *engine, const struct stp_packet *packet,
		  const struct stp_span *spans, u32 count)
{
	(void)engine;
	return stp_rx_ring_pull(packet, spans, count);
}

int stp_host_pull_part(struct stp_engine *engine, const struct stp_packet *packet, u32 offset,
		       const struct stp_span *spans, u32 count)
{
	(void)engine;
	return stp_rx_ring_pull_part(packet, offset, spans, count);
}

void stp_host_revoke(struct stp_engine *engine, const struct stp_qp *qp, u32 key)
{
	stp_pipeline_drain(stp_context_of_engine(engine)->sender.pipeline);
	stp_peers_revoke(&stp_context_of_engine(engine)->peers, qp, key);
	stp_shm_peers_revoke(&stp_context_of_engine(engine)->shm, qp, key);
}
