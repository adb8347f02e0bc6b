// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "view.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "addresses.h"
#include "utils/stpd/contexts/bulletin.h"
#include "utils/stpd/counters/counter_files.h"
#include "guid.h"
#include "libstp/control/scope.h"
#include "libstp/os/fds.h"
#include "libstp/os/shm.h"
#include "utils/stpd/base/lifetime.h"
#include "utils/stpd/base/loop.h"
#include "utils/stpd/base/runtime_dir.h"
#include "sysfs.h"
#include "utils/stpd/counters/totals.h"

struct hold {
	struct watch process;
	struct view *view;
	struct stp_list node;
};

static struct stp_list views = { &views, &views };
static struct stp_list holds = { &holds, &holds };
static void (*on_change)(const struct view *view);
static u64 guid;

/* Only its choice and its table are kept. Before any has gone, it has lo alone. */
static struct view last_gone = { .netdevs = { 1, { "lo" } } };

static void update_table(struct gid_table *table, const struct stp_netdevs *netdevs)
{
	gid_table_update(table, netdevs);
	table->port.bulletin = *bulletin_current();
	table->port.active &= !table->port.bulletin.orders.link_is_down;
}

static void refresh(struct view *view)
{
	struct stp_port_state before = view->table.port;

	update_table(&view->table, &view->netdevs);
	if (*view->tree && !sysfs_update(view->tree, &view->in_tree, &view->table))
		view->in_tree = view->table;
	if (before.active && !view->table.port.active)
		totals_count(STP_CTR_PORT_DOWNS, 1);
	if (memcmp(&before, &view->table.port, sizeof(before)) != 0) {
		stp_port_page_write(view->page, &view->table.port);
		on_change(view);
	}
}

void views_refresh(void)
{
	struct view *view;

	stp_list_for_each(view, &views, node)
		refresh(view);
}

int views_start(void (*changed)(const struct view *view))
{
	on_change = changed;
	guid = node_guid();
	return addresses_follow(views_refresh);
}

static int compare_names(const void *a, const void *b)
{
	return strncmp(a, b, IF_NAMESIZE);
}

static int normalise(struct stp_netdevs given, struct stp_netdevs *set)
{
	*set = (struct stp_netdevs){ 0 };
	if (given.count > STP_MAX_NETDEVS)
		return -EINVAL;
	qsort(given.name, given.count, IF_NAMESIZE, compare_names);
	for (u32 i = 0; i < given.count; i++) {
		size_t length = strnlen(given.name[i], IF_NAMESIZE);

		if (!length || length == IF_NAMESIZE)
			return -EINVAL;
		if (!i || compare_names(given.name[i - 1], given.name[i]))
			memcpy(set->name[set->count++], given.name[i], length);
	}
	return 0;
}

static struct view *find(const struct stp_netdevs *set)
{
	struct view *view;

	addresses_catch_up();
	stp_list_for_each(view, &views, node) {
		if (!memcmp(&view->netdevs, set, sizeof(*set)))
			return view;
	}
	return NULL;
}

int views_describe(const struct stp_netdevs *netdevs, struct stp_port_state *port)
{
	struct gid_table fresh = { .port.node_guid = guid };
	struct stp_netdevs set;
	const struct view *view;
	int error = normalise(*netdevs, &set);

	if (error)
		return error;
	view = find(&set);
	if (!view)
		update_table(&fresh, &set);
	*port = view ? view->table.port : fresh.port;
	return 0;
}

static int create_page(struct view *view)
{
	view->page_fd = stp_shm_create("stp-port", sizeof(*view->page));
	if (view->page_fd < 0)
		return view->page_fd;
	view->page = stp_shm_map(view->page_fd, sizeof(*view->page), PROT_READ | PROT_WRITE);
	return view->page ? 0 : stp_close_failed(view->page_fd);
}

static int create(const struct stp_netdevs *set, struct view **result)
{
	struct view *view = calloc(1, sizeof(*view));
	int error = view ? create_page(view) : -ENOMEM;

	if (error) {
		free(view);
		return error;
	}
	view->netdevs = *set;
	view->table.port.node_guid = guid;
	update_table(&view->table, set);
	stp_port_page_write(view->page, &view->table.port);
	stp_list_append(&views, &view->node);
	lifetime_add_user();
	*result = view;
	return 0;
}

int view_get(const struct stp_netdevs *netdevs, struct view **view)
{
	struct stp_netdevs set;
	int error = normalise(*netdevs, &set);

	if (error)
		return error;
	*view = find(&set);
	if (!*view)
		error = create(&set, view);
	if (!error)
		(*view)->users++;
	return error;
}

static void withdraw(struct view *view)
{
	counter_files_release(view->counter_files);
	view->counter_files = NULL;
	if (*view->tree)
		remove_tree(view->tree);
	*view->tree = '\0';
}

void view_put(struct view *view)
{
	if (--view->users)
		return;
	withdraw(view);
	stp_list_remove(&view->node);
	last_gone = (struct view){ .netdevs = view->netdevs, .table = view->table };
	munmap(view->page, sizeof(*view->page));
	close(view->page_fd);
	free(view);
	lifetime_remove_user();
}

bool view_serves(const struct view *view, const struct stp_gid *destination, u32 ifindex)
{
	return !view->netdevs.count || stp_port_serves(&view->table.port, destination, ifindex);
}

bool views_serve(const struct stp_gid *destination, u32 ifindex)
{
	const struct view *view;

	stp_list_for_each(view, &views, node) {
		if (view_serves(view, destination, ifindex))
			return true;
	}
	return stp_list_empty(&views) && view_serves(&last_gone, destination, ifindex);
}

int view_publish(struct view *view)
{
	static unsigned int serial;
	const char *parent;
	int error;

	if (*view->tree && !access(view->tree, F_OK))
		return 0;
	withdraw(view);
	parent = runtime_dir();
	if (!parent)
		return -errno;
	(void)snprintf(view->tree, sizeof(view->tree), "%s/view-%u", parent, serial++);
	view->in_tree = view->table;
	error = sysfs_create(view->tree, &view->table);
	if (!error)
		error = counter_files_create(view->tree, &view->counter_files);
	if (error)
		withdraw(view);
	return error;
}

static void end_hold(struct watch *watch)
{
	struct hold *hold = stp_container_of(watch, struct hold, process);

	stp_list_remove(&hold->node);
	watch_stop(watch);
	close(watch->fd);
	view_put(hold->view);
	free(hold);
}

int view_hold(struct view *view, int pidfd)
{
	struct hold *hold;
	int error;

	if (syscall(SYS_pidfd_send_signal, pidfd, 0, NULL, 0) && errno == EBADF)
		return -EINVAL;
	hold = malloc(sizeof(*hold));
	if (!hold)
		return -ENOMEM;
	*hold = (struct hold){ .process = { pidfd, end_hold }, .view = view };
	error = watch_start(&hold->process, EPOLLIN);
	if (error) {
		free(hold);
		return error;
	}
	stp_list_append(&holds, &hold->node);
	view->users++;
	return 0;
}

void views_end_holds(void)
{
	struct hold *hold, *following;

	stp_list_for_each_safe(hold, following, &holds, node)
		end_hold(&hold->process);
}
