// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "named.h"

#include "libstp/engine/transport/replies.h"

/* A peer that stops in mid-message must not keep a region open for ever. */
#define LONGEST_DRAIN (5 * STP_SEC)

struct stp_named *stp_named_find(const struct stp_pd *pd, const struct stp_name *name)
{
	struct stp_named *named = pd->names;

	while (named && (named->entry->is_closing || !stp_name_equal(&named->name, name)))
		named = named->next;
	return named;
}

struct stp_named *stp_named_with_key(const struct stp_pd *pd, u32 key)
{
	const struct stp_key *entry = stp_key_find(&pd->engine->keys, key);

	return entry && entry->pd == pd ? entry->named : NULL;
}

int stp_named_add(struct stp_pd *pd, u32 key, const struct stp_name *name, struct stp_named *named)
{
	struct stp_key *entry = stp_key_find(&pd->engine->keys, key);

	if (!stp_name_is_valid(name) || !entry || entry->pd != pd ||
	    entry->kind != STP_KEY_REGION || entry->named ||
	    entry->region.access & STP_ACCESS_MW_BIND)
		return -EINVAL;
	if (stp_named_find(pd, name))
		return -EEXIST;
	if (pd->num_names == STP_MAX_NAMES)
		return -ENOMEM;
	if (entry->region.access & STP_ACCESS_REMOTE_CHANGE)
		entry->region.access |=
			named->is_durable ? STP_ACCESS_FLUSH : STP_ACCESS_FLUSH_GLOBAL;
	entry->named = named;
	named->entry = entry;
	named->name = *name;
	named->next = pd->names;
	pd->names = named;
	pd->num_names++;
	return 0;
}

static bool is_serving(const struct stp_qp *qp, u32 key)
{
	const struct stp_responder *r = &qp->responder;

	if (qp->type != STP_QP_RC || qp->attr.state == STP_QP_ERR)
		return false;
	return ((r->kind == STP_IS_WRITE || r->is_placing) && r->target.key == key) ||
	       stp_replies_read_under(qp, key);
}

static bool is_in_use(const struct stp_key *entry)
{
	const struct stp_engine *engine = entry->pd->engine;

	for (u32 i = 0; i < STP_QP_BUCKETS; i++)
		for (const struct stp_qp *qp = engine->qps[i]; qp; qp = qp->bucket_next)
			if (qp->pd == entry->pd && is_serving(qp, entry->key))
				return true;
	return false;
}

bool stp_named_drain(struct stp_named *named)
{
	struct stp_pd *pd = named->entry->pd;

	if (!named->entry->is_closing) {
		named->entry->is_closing = true;
		named->close_by = pd->engine->now + LONGEST_DRAIN;
		pd->closing++;
	}
	return pd->engine->now >= named->close_by || !is_in_use(named->entry);
}

void stp_named_remove(struct stp_named *named)
{
	struct stp_key *entry = named->entry;
	struct stp_pd *pd = entry->pd;
	struct stp_named **link = &pd->names;

	stp_host_revoke(pd->engine, NULL, entry->key);
	while (*link != named)
		link = &(*link)->next;
	*link = named->next;
	pd->num_names--;
	pd->closing -= entry->is_closing;
	entry->is_closing = false;
	entry->region.access &= ~(STP_ACCESS_FLUSH | STP_ACCESS_REMOTE);
	entry->named = NULL;
	named->entry = NULL;
}
