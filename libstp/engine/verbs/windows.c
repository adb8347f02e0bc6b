// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "windows.h"

#include "qp.h"

int stp_window_create(struct stp_pd *pd, enum stp_key_kind kind, u32 *key)
{
	struct stp_key *window;

	if (kind != STP_KEY_WINDOW_1 && kind != STP_KEY_WINDOW_2)
		return -EINVAL;
	window = stp_key_create(pd, kind);
	if (!window)
		return -ENOMEM;
	*key = window->key;
	return 0;
}

int stp_fast_region_create(struct stp_pd *pd, void *pages, u32 *key)
{
	struct stp_key *entry = stp_key_create(pd, STP_KEY_FAST_REGION);

	if (!entry)
		return -ENOMEM;
	entry->region.pages = pages;
	*key = entry->key;
	return 0;
}

static struct stp_key *find_window(struct stp_engine *engine, u32 key)
{
	struct stp_key *entry = stp_key_find_untagged(&engine->keys, key);

	return entry && entry->kind != STP_KEY_REGION ? entry : NULL;
}

static void unbind(struct stp_key *window)
{
	struct stp_engine *engine = window->pd->engine;

	if (!window->bound)
		return;
	stp_host_revoke(engine, NULL, window->key);
	if (window->parent)
		stp_key_at(&engine->keys, stp_key_index(&engine->keys, window->parent))->windows--;
	if (window->qp)
		window->qp->num_windows--;
	window->qp = NULL;
	window->bound = false;
	window->may_have_holes = false;
	window->region = (struct stp_region){ .pages = window->region.pages };
}

int stp_window_destroy(struct stp_engine *engine, u32 key)
{
	struct stp_key *window = find_window(engine, key);

	if (!window)
		return -EINVAL;
	unbind(window);
	stp_key_destroy(window);
	return 0;
}

static bool region_allows(const struct stp_key *parent, const struct stp_qp *qp,
			  const struct stp_send_wqe *wqe)
{
	u32 needed = STP_ACCESS_MW_BIND;

	if (wqe->bind.access & (STP_ACCESS_REMOTE_WRITE | STP_ACCESS_REMOTE_ATOMIC))
		needed |= STP_ACCESS_LOCAL_WRITE;
	return parent && parent->kind == STP_KEY_REGION && parent->pd == qp->pd &&
	       (parent->region.access & needed) == needed &&
	       stp_region_contains(&parent->region, wqe->bind.address, wqe->bind.length);
}

/* IBA 10.6.7.2: type 1 may be bound again or to nothing; type 2 only when free, and to something.
 */
static bool window_allows(const struct stp_key *window, const struct stp_qp *qp,
			  const struct stp_send_wqe *wqe)
{
	if (!window || window->pd != qp->pd)
		return false;
	if (window->kind == STP_KEY_WINDOW_1)
		return !(wqe->bind.access & STP_ACCESS_ZERO_BASED);
	return !window->bound && wqe->bind.length;
}

static void retag(struct stp_key *entry, u32 new_key)
{
	const u32 tag_mask = (1 << STP_KEY_TAG_BITS) - 1;

	entry->key = (entry->key & ~tag_mask) | (new_key & tag_mask);
}

static bool register_fast(struct stp_key *entry, const struct stp_qp *qp,
			  const struct stp_send_wqe *wqe)
{
	if (entry->pd != qp->pd || entry->bound || wqe->bind.length > ~wqe->bind.address)
		return false;
	retag(entry, wqe->immediate);
	entry->bound = true;
	entry->region.iova = wqe->bind.address;
	entry->region.length = wqe->bind.length;
	entry->region.address = wqe->bind.region;
	entry->region.access = wqe->bind.access & (STP_ACCESS_LOCAL_WRITE | STP_ACCESS_REMOTE);
	return true;
}

bool stp_window_bind_is_fresh(struct stp_engine *engine, const struct stp_send_wqe *wqe)
{
	const struct stp_key *entry = find_window(engine, wqe->rkey);

	return wqe->opcode == STP_WR_BIND_MW && entry && entry->kind == STP_KEY_FAST_REGION;
}

bool stp_window_bind(struct stp_qp *qp, const struct stp_send_wqe *wqe)
{
	struct stp_key *window = find_window(qp->engine, wqe->rkey);
	struct stp_key *parent = stp_key_find(&qp->engine->keys, wqe->bind.region);

	if (window && window->kind == STP_KEY_FAST_REGION)
		return register_fast(window, qp, wqe);
	if (!window_allows(window, qp, wqe) ||
	    (wqe->bind.length && !region_allows(parent, qp, wqe)))
		return false;
	unbind(window);
	retag(window, wqe->immediate);
	if (!wqe->bind.length)
		return true;

	window->bound = true;
	window->may_have_holes = true;
	window->parent = parent->key;
	parent->windows++;
	window->region = (struct stp_region){
		.iova = wqe->bind.access & STP_ACCESS_ZERO_BASED ? 0 : wqe->bind.address,
		.length = wqe->bind.length,
		.address = parent->region.address + (wqe->bind.address - parent->region.iova),
		.pages = parent->region.pages,
		.access = wqe->bind.access & STP_ACCESS_REMOTE,
	};
	if (window->kind == STP_KEY_WINDOW_2) {
		window->qp = qp;
		qp->num_windows++;
	}
	return true;
}

bool stp_window_can_invalidate(const struct stp_qp *qp, u32 key, bool by_peer)
{
	const struct stp_key *entry = find_window(qp->engine, key);

	if (!entry || entry->pd != qp->pd)
		return false;
	if (entry->kind == STP_KEY_FAST_REGION)
		return !by_peer || (entry->key == key && entry->region.access & STP_ACCESS_REMOTE);
	return entry->key == key && entry->kind == STP_KEY_WINDOW_2 && entry->bound &&
	       (!by_peer || entry->qp == qp);
}

void stp_window_invalidate(struct stp_engine *engine, u32 key)
{
	unbind(find_window(engine, key));
}

void stp_windows_release(struct stp_qp *qp)
{
	struct stp_keys *keys = &qp->engine->keys;

	for (u32 i = 0; qp->num_windows && i < keys->used; i++)
		if (stp_key_at(keys, i)->qp == qp)
			unbind(stp_key_at(keys, i));
}
