// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A treap, ordered by start. A node's priority is a hash of its address. */
#include "intervals.h"

static u64 priority(const struct stp_interval *node)
{
	u64 hash = (uintptr_t)node * 0x9e3779b97f4a7c15ULL;

	return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15ULL;
}

/* Which child of `node` leads to `interval`. */
static int side_of(const struct stp_interval *node, const struct stp_interval *interval)
{
	if (interval->start != node->start)
		return interval->start > node->start;
	return (uintptr_t)interval > (uintptr_t)node;
}

static void update_reach(struct stp_interval *node)
{
	node->reach = node->end;
	for (int side = 0; side < 2; side++)
		if (node->child[side])
			node->reach = stp_max(node->reach, node->child[side]->reach);
}

static void lift_child(struct stp_interval **link, int side)
{
	struct stp_interval *parent = *link, *child = parent->child[side];

	parent->child[side] = child->child[!side];
	child->child[!side] = parent;
	child->reach = parent->reach;
	update_reach(parent);
	*link = child;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
void stp_intervals_add(struct stp_interval **root, struct stp_interval *interval)
{
	struct stp_interval *node = *root;
	int side;

	if (!node) {
		interval->reach = interval->end;
		interval->child[0] = NULL;
		interval->child[1] = NULL;
		*root = interval;
		return;
	}
	side = side_of(node, interval);
	node->reach = stp_max(node->reach, interval->end);
	stp_intervals_add(&node->child[side], interval);
	if (priority(node->child[side]) > priority(node))
		lift_child(root, side);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
void stp_intervals_remove(struct stp_interval **root, struct stp_interval *interval)
{
	struct stp_interval *left = interval->child[0], *right = interval->child[1];

	if (*root == interval) {
		if (!left || !right) {
			*root = left ? left : right;
			return;
		}
		lift_child(root, priority(right) > priority(left));
	}
	stp_intervals_remove(&(*root)->child[side_of(*root, interval)], interval);
	update_reach(*root);
}

struct stp_interval *stp_intervals_probe(struct stp_interval *root, u64 start, u64 end, u64 *low,
					 u64 *high)
{
	struct stp_interval *node = root;

	if (start >= end) {
		*high = 0;
		return NULL;
	}
	while (node && node->reach > start) {
		struct stp_interval *left = node->child[0];
		u64 left_reach = left ? left->reach : 0;

		if (node->start < end && node->end > start)
			return node;
		if (node->start >= end || left_reach > start) {
			*high = stp_min(*high, node->start);
			node = left;
		} else {
			*low = stp_max(*low, stp_max(left_reach, node->end));
			node = node->child[1];
		}
	}
	*low = stp_max(*low, node ? node->reach : 0);
	return NULL;
}

struct stp_interval *stp_intervals_find(struct stp_interval *root, u64 start, u64 end)
{
	u64 low = 0, high = UINT64_MAX;

	return stp_intervals_probe(root, start, end, &low, &high);
}
