/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * An interval tree, which allocates nothing. Each operation takes logarithmic time, however the
 * intervals overlap. An empty tree is a null root.
 */
#ifndef STP_OS_INTERVALS_H
#define STP_OS_INTERVALS_H

#include "libstp/engine/base/base.h"

struct stp_interval {
	u64 start, end; /* fixed while it is in a tree; `end` is past its last number */
	u64 reach;	/* the highest end in its subtree */
	struct stp_interval *child[2];
};

void stp_intervals_add(struct stp_interval **root, struct stp_interval *interval);
void stp_intervals_remove(struct stp_interval **root, struct stp_interval *interval);

/* Any one that overlaps the range, or NULL. */
struct stp_interval *stp_intervals_find(struct stp_interval *root, u64 start, u64 end);

/* The same. If there is none, it narrows `low` and `high` to the gap in which the range lies. */
struct stp_interval *stp_intervals_probe(struct stp_interval *root, u64 start, u64 end, u64 *low,
					 u64 *high);

#endif
