/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The device as it is seen by the programs that chose one set of interfaces. */
#ifndef STPD_DEVICE_VIEW_H
#define STPD_DEVICE_VIEW_H

#include "gid_table.h"
#include "libstp/engine/base/list.h"

struct view {
	struct stp_list node;
	unsigned int users;
	struct stp_netdevs netdevs; /* sorted, with no name twice */
	struct gid_table table;
	int page_fd;
	struct stp_port_page *page;
	char tree[256]; /* empty until somebody asks for it */
	struct counter_files *counter_files;
	struct gid_table in_tree; /* what the tree shows */
};

/* Follows the host's addresses, and calls `changed` for each view whose port page then changes. */
int views_start(void (*changed)(const struct view *view));

/* Catches up with the bulletin. */
void views_refresh(void);

/* Fills in the port that users of `netdevs` see, or would see. Failures are a negative errno. */
int views_describe(const struct stp_netdevs *netdevs, struct stp_port_state *port);

/* Finds or makes a view, which lasts, and keeps stpd running, until its last view_put(). */
int view_get(const struct stp_netdevs *netdevs, struct view **view);
void view_put(struct view *view);

/* Whether a packet for `destination` that came in by `ifindex` is for the view's users. */
bool view_serves(const struct view *view, const struct stp_gid *destination, u32 ifindex);

/* The same for any view. While there is none, the last one stands. */
bool views_serve(const struct stp_gid *destination, u32 ifindex);

/* Makes sure that `tree` exists. */
int view_publish(struct view *view);

/* Keeps the view until a process ends. Takes over `pidfd` if it succeeds. */
int view_hold(struct view *view, int pidfd);
void views_end_holds(void);

#endif
