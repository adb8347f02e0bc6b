// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "clauses.h"

#include "libstp/engine/verbs/access.h"

struct stp_sentence *stp_sentence_begin(const struct stp_qp *qp)
{
	const struct stp_explainer *explainer = qp->engine->config.explainer;
	struct stp_sentence *sentence = &qp->engine->scratch.sentence;

	if (!explainer || !explainer->is_heard(qp))
		return NULL;
	sentence->format = explainer->format;
	sentence->length = 0;
	stp_say(sentence, "QP 0x%x", qp->qpn);
	return sentence;
}

void stp_sentence_end(const struct stp_qp *qp)
{
	qp->engine->config.explainer->tell(qp, qp->engine->scratch.sentence.text);
}

void stp_say_peer(struct stp_sentence *sentence, const struct stp_qp *qp)
{
	stp_say(sentence, "QP 0x%x ", qp->attr.dest_qpn);
	if (qp->route.link && stp_link_is_local(qp->route.link)) {
		stp_say(sentence, "on this host");
		return;
	}
	stp_say(sentence, "at ");
	stp_say_gid(sentence, &qp->route.ends.destination);
}

/* `role` is what the program calls the key. Returns false if the entry is one of `pd`'s. */
static bool say_if_unknown(struct stp_sentence *sentence, const struct stp_pd *pd,
			   const struct stp_key *entry, const char *role, u32 key)
{
	if (entry && entry->pd == pd)
		return false;
	stp_say(sentence, "%s 0x%x ", role, key);
	if (pd->engine->config.explainer->has_many_users)
		stp_say(sentence, "is wrong, no longer registered, or of another PD");
	else if (entry)
		stp_say(sentence, "belongs to another PD");
	else
		stp_say(sentence, "is wrong, or no longer registered");
	return true;
}

static bool say_if_not_granted(struct stp_sentence *sentence, const struct stp_key *entry,
			       const char *role, u32 access, u64 address, u64 length)
{
	const struct stp_region *region = &entry->region;

	if (!stp_region_allows(region, access)) {
		stp_say(sentence, "%s 0x%x lacks ", role, entry->key);
		stp_say_access(sentence, access & ~region->access);
	} else if (!stp_region_contains(region, address, length)) {
		stp_say(sentence,
			"%llu bytes at 0x%llx are not within %s 0x%x, which covers %llu bytes at 0x%llx",
			STP_LLU(length), STP_LLU(address), role, entry->key,
			STP_LLU(region->length), STP_LLU(region->iova));
	} else {
		return false;
	}
	return true;
}

static bool say_if_unmapped(struct stp_sentence *sentence, const struct stp_key *entry,
			    const char *role, const struct stp_sge *sge)
{
	struct stp_span span;

	if (!stp_key_map(entry, sge, &span) || stp_key_reaches(entry, &span))
		return false;
	stp_say(sentence,
		"%u bytes at 0x%llx include memory that was unmapped or freed after %s 0x%x was registered",
		sge->length, STP_LLU(sge->address), role, sge->key);
	return true;
}

static bool say_if_flawed(struct stp_sentence *sentence, const struct stp_qp *qp,
			  const struct stp_buffer *buffer, const struct stp_sge *sge)
{
	const struct stp_key *entry = stp_key_find(&qp->engine->keys, sge->key);
	bool is_remote = buffer->access & (STP_ACCESS_REMOTE | STP_ACCESS_FLUSH);
	const char *role = is_remote ? "rkey" : "lkey";
	enum stp_key_flaw flaw = stp_key_check(qp, buffer->pd, buffer->access, entry);

	if (flaw == STP_KEY_IS_UNKNOWN)
		return say_if_unknown(sentence, buffer->pd, entry, role, sge->key);
	if (flaw == STP_KEY_IS_FOR_PEERS)
		stp_say(sentence, "lkey 0x%x is a window's, which only a peer can use", sge->key);
	else if (entry->kind != STP_KEY_REGION && !entry->bound)
		stp_say(sentence, "%s 0x%x is not bound, or has been invalidated", role, sge->key);
	else if (flaw == STP_KEY_IS_FOR_OTHER_QP)
		stp_say(sentence, "rkey 0x%x is a window that serves only QP 0x%x", sge->key,
			entry->qp->qpn);
	else if (is_remote && stp_remote_check(qp, ~0U, sge->key) == STP_FORBIDDEN)
		stp_say(sentence, "the region of rkey 0x%x is being closed", sge->key);
	else
		return say_if_not_granted(sentence, entry, role, buffer->access, sge->address,
					  sge->length) ||
		       say_if_unmapped(sentence, entry, role, sge);
	return true;
}

void stp_say_buffer_flaw(struct stp_sentence *sentence, const struct stp_qp *qp,
			 const struct stp_buffer *buffer)
{
	for (u32 i = 0; i < buffer->count; i++) {
		if (!buffer->sge[i].length || !say_if_flawed(sentence, qp, buffer, &buffer->sge[i]))
			continue;
		if (buffer->count > 1)
			stp_say(sentence, " (sg_list[%u])", i);
		return;
	}
	stp_say(sentence, "its memory");
	if (buffer->count == 1)
		stp_say(sentence, " at 0x%llx", STP_LLU(buffer->sge->address));
	stp_say(sentence, " is registered, but has been unmapped, protected or truncated");
}

static void say_parent_flaw(struct stp_sentence *sentence, const struct stp_qp *qp,
			    const struct stp_send_wqe *wqe)
{
	const struct stp_key *parent = stp_key_find(&qp->engine->keys, wqe->bind.region);
	u32 needed = STP_ACCESS_MW_BIND |
		     (wqe->bind.access & STP_ACCESS_REMOTE_CHANGE ? STP_ACCESS_LOCAL_WRITE : 0);

	if (!say_if_unknown(sentence, qp->pd, parent, "lkey", wqe->bind.region) &&
	    !say_if_not_granted(sentence, parent, "lkey", needed, wqe->bind.address,
				wqe->bind.length))
		stp_say(sentence, "lkey 0x%x is not that of an ordinary region", wqe->bind.region);
}

void stp_say_bind_flaw(struct stp_sentence *sentence, const struct stp_qp *qp,
		       const struct stp_send_wqe *wqe)
{
	const struct stp_key *window = stp_key_find_untagged(&qp->engine->keys, wqe->rkey);

	if (say_if_unknown(sentence, qp->pd, window, "window", wqe->rkey))
		return;
	if (window->kind == STP_KEY_REGION)
		stp_say(sentence, "key 0x%x is not a window's", window->key);
	else if (window->kind != STP_KEY_WINDOW_1 && window->bound)
		stp_say(sentence, "key 0x%x is still bound, and must be invalidated first",
			window->key);
	else if (window->kind == STP_KEY_FAST_REGION)
		stp_say(sentence, "its range passes the end of the address space");
	else if (window->kind == STP_KEY_WINDOW_1 && wqe->bind.access & STP_ACCESS_ZERO_BASED)
		stp_say(sentence, "a type 1 window cannot have IBV_ACCESS_ZERO_BASED");
	else if (!wqe->bind.length)
		stp_say(sentence, "a type 2 window cannot be bound to no bytes");
	else
		say_parent_flaw(sentence, qp, wqe);
}

void stp_say_invalidation_flaw(struct stp_sentence *sentence, const struct stp_qp *qp, u32 key)
{
	const struct stp_key *entry = stp_key_find(&qp->engine->keys, key);

	if (say_if_unknown(sentence, qp->pd, entry, "invalidate_rkey", key))
		return;
	stp_say(sentence, "invalidate_rkey 0x%x ", key);
	if (entry->kind == STP_KEY_FAST_REGION)
		stp_say(sentence, "gives a peer no rights");
	else if (entry->kind != STP_KEY_WINDOW_2)
		stp_say(sentence, "is not that of a type 2 window");
	else if (!entry->bound)
		stp_say(sentence, "is not bound");
	else
		stp_say(sentence, "was bound through another QP");
}
