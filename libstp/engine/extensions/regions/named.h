/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Persistent regions: memory regions that have a name in their protection domain. */
#ifndef STP_ENGINE_EXTENSIONS_REGIONS_NAMED_H
#define STP_ENGINE_EXTENSIONS_REGIONS_NAMED_H

#include "libstp/engine/verbs/keys.h"
#include "libstp/engine/abi/region_name.h"

struct stp_named;

/* Bytes of a region that a FLUSH is waiting for. */
struct stp_sync {
	u64 offset;
	u64 length;
	u64 ticket;
	u32 qpn;
};

/* The host's. They are called inside the engine, so neither may call back into it. */
struct stp_named_ops {
	/*
	 * Begins to make the bytes durable, and later calls stp_flush_finish(). Returns false if it
	 * lacks the means for now.
	 */
	bool (*sync)(struct stp_named *named, const struct stp_sync *sync);
	/*
	 * Lets the peer of a local QP map the region with the rights `access`, until
	 * stp_host_revoke() names the QP or the key. Returns a ticket for that peer's host, or
	 * zero.
	 */
	u32 (*share)(struct stp_named *named, const struct stp_qp *qp, u32 access);
};

/* The host allocates it zeroed, and fills in `ops` and `is_durable`. */
struct stp_named {
	const struct stp_named_ops *ops;
	bool is_durable;
	bool has_failed; /* a sync has, and a later one would not notice the bytes that it lost */
	struct stp_key *entry;
	struct stp_named *next;
	u64 close_by;
	struct stp_name name;
};

/* Names the region of `pd` that has `key`. It cannot be changed or deregistered until unnamed. */
int stp_named_add(struct stp_pd *pd, u32 key, const struct stp_name *name, struct stp_named *named);

/*
 * Refuses new requests for the region from now on. Returns true once those that are under way have
 * ended, or have had time enough.
 */
bool stp_named_drain(struct stp_named *named);

/* On return the key grants peers nothing, and none that is running uses a mapping of the region. */
void stp_named_remove(struct stp_named *named);

/* These give NULL if `pd` has no such region. */
struct stp_named *stp_named_find(const struct stp_pd *pd, const struct stp_name *name);
struct stp_named *stp_named_with_key(const struct stp_pd *pd, u32 key);

#endif
