/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * All that the engine needs of its host, which defines these functions (and the allocator, the CRCs
 * and those of peer/peers.h).
 * The engine calls them from inside the engine, so none may call back into it. Failures are a
 * negative errno.
 */
#ifndef STP_ENGINE_VERBS_HOST_H
#define STP_ENGINE_VERBS_HOST_H

#include "libstp/engine/abi/abi.h"
#include "sentence.h"
#include "link.h"
#include "libstp/engine/base/memory.h"

struct stp_engine;
struct stp_qp;

/* Zeroed, aligned to a cache line, and such that the provider can map it. */
void *stp_host_alloc_ring(size_t size);
void stp_host_free_ring(void *memory, size_t size);

/* Unpredictable. */
u32 stp_host_random(struct stp_engine *engine);

/* For completions on CQs that ask for one. */
u64 stp_host_timestamp(struct stp_engine *engine);

/* These fail with -EFAULT if the memory is no longer there. */
int stp_host_write(const struct stp_span *to, const void *from);
int stp_host_read(const struct stp_span *from, void *to);

/* An aligned 64-bit word, atomically. `operation` is the opcode of the request. */
int stp_host_atomic(const struct stp_span *word, u8 operation, u64 value, u64 compare,
		    u64 *original);

/*
 * Fills `spans` with a payload of the form STP_PAYLOAD_REFERENCE, its last STP_TAIL_SIZE bytes
 * last. After any failure the packet counts as lost, and the link must carry it next by copy.
 */
int stp_host_pull(struct stp_engine *engine, const struct stp_packet *packet,
		  const struct stp_span *spans, u32 count);

/* The same for as much as `spans` hold, from `offset` on and in any order. It may be repeated. */
int stp_host_pull_part(struct stp_engine *engine, const struct stp_packet *packet, u32 offset,
		       const struct stp_span *spans, u32 count);

/*
 * Withdraws every reference that `qp` has sent or, if `qp` is NULL, every one under `key`.
 * On return no receiver will accept their bytes, and no peer writes through that QP or key.
 */
void stp_host_revoke(struct stp_engine *engine, const struct stp_qp *qp, u32 key);

/*
 * Finds the way from `qp` to QP `qpn` at `address`; for UD, on the data path.
 * Each success is undone by stp_host_put_route(). After -EINPROGRESS the host repeats the command,
 * or schedules the UD QP, once it has made the way.
 */
int stp_host_get_route(const struct stp_qp *qp, const struct stp_address *address, u32 qpn,
		       struct stp_route *route);
void stp_host_put_route(struct stp_engine *engine, struct stp_route *route);

/* Optional, in the engine's configuration: takes a sentence for each failure of a QP's work. */
struct stp_explainer {
	stp_formatter format;
	bool (*is_heard)(const struct stp_qp *qp);
	void (*tell)(const struct stp_qp *qp, const char *sentence);
	bool has_many_users; /* who must not learn of each other's keys */
};

/* `owner` is what the object was created with. */
void stp_host_completion_event(struct stp_engine *engine, u64 owner);
void stp_host_async_event(struct stp_engine *engine, enum stp_event event, u64 owner);

#endif
