// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "multicast.h"

#include "libstp/engine/verbs/qp.h"

struct group {
	struct stp_list node;
	struct stp_gid gid;
	u32 count;
	struct stp_qp *members[STP_MAX_GROUP_QPS];
};

static struct group *find_group(struct stp_engine *engine, const struct stp_gid *gid)
{
	struct group *group;

	stp_list_for_each(group, &engine->groups, node)
		if (stp_gid_equal(&group->gid, gid))
			return group;
	return NULL;
}

/* Returns `group->count` if `qp` is no member. */
static u32 find_member(const struct group *group, const struct stp_qp *qp)
{
	u32 i = 0;

	while (i < group->count && group->members[i] != qp)
		i++;
	return i;
}

int stp_multicast_attach(struct stp_qp *qp, const struct stp_gid *gid)
{
	struct stp_engine *engine = qp->engine;
	struct group *group = find_group(engine, gid);

	if (qp->type != STP_QP_UD || !stp_gid_is_multicast(gid))
		return -EINVAL;
	if (!group) {
		group = engine->num_groups < STP_MAX_GROUPS ? stp_host_alloc(sizeof(*group)) : NULL;
		if (!group)
			return -ENOMEM;
		group->gid = *gid;
		stp_list_append(&engine->groups, &group->node);
		engine->num_groups++;
	}
	if (find_member(group, qp) < group->count)
		return 0;
	if (group->count == STP_MAX_GROUP_QPS)
		return -ENOMEM;
	group->members[group->count++] = qp;
	qp->num_groups++;
	return 0;
}

static int leave(struct group *group, struct stp_qp *qp)
{
	u32 index = find_member(group, qp);

	if (index == group->count)
		return -EINVAL;
	group->members[index] = group->members[--group->count];
	qp->num_groups--;
	if (!group->count) {
		stp_list_remove(&group->node);
		qp->engine->num_groups--;
		stp_host_free(group);
	}
	return 0;
}

int stp_multicast_detach(struct stp_qp *qp, const struct stp_gid *gid)
{
	struct group *group = find_group(qp->engine, gid);

	return group ? leave(group, qp) : -EINVAL;
}

void stp_multicast_detach_all(struct stp_qp *qp)
{
	struct group *group, *next;

	stp_list_for_each_safe(group, next, &qp->engine->groups, node)
		leave(group, qp);
}

bool stp_multicast_has_members(struct stp_engine *engine, const struct stp_gid *gid)
{
	return find_group(engine, gid);
}

bool stp_multicast_receive(struct stp_engine *engine, struct stp_batch batch)
{
	const struct group *group = find_group(engine, &batch.packets->origin->destination);

	stp_count(engine, STP_CTR_RX_MULTICAST, batch.count);
	for (u32 i = 0; group && i < group->count; i++)
		stp_stages_receive(group->members[i], batch);
	return group;
}
