// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "instance.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "addresses.h"
#include "shared_debug.h"
#include "gid_memory.h"
#include "guid.h"
#include "libstp/control/scope.h"
#include "libstp/os/fds.h"
#include "libstp/os/shm.h"
#include "utils/stpd/base/holds.h"
#include "utils/stpd/base/lifetime.h"
#include "utils/stpd/counters/totals.h"

static struct stp_list instances = { &instances, &instances };
static void (*on_change)(const struct instance *instance);
static u64 guid;

/* Only its choice and its table are kept. Before any has gone, it has lo alone. */
static struct instance last_gone = { .netdevs = { .count = 1, .name = { "lo" } } };

static void update_table(struct gid_table *table, const struct stp_netdevs *netdevs)
{
	gid_table_update(table, netdevs);
	table->port.shared_debug = *shared_debug_current();
	table->port.active &= !table->port.shared_debug.config.link_is_down;
}

/* The port's own come first, in case the machine has more than there is room for. */
static void list_addresses(struct instance *instance)
{
	static struct stp_gid listed[STP_MAX_LOCAL_ADDRESSES];
	const struct address_list *all = addresses_current();
	u32 count = 0;

	for (size_t i = 0; i < STP_GID_TABLE_SIZE; i++)
		listed[count++] = instance->table.port.gids[i].gid;
	for (size_t i = 0; i < all->count && count < STP_MAX_LOCAL_ADDRESSES; i++)
		listed[count++] = all->items[i].entry.gid;
	stp_directory_write_addresses(&instance->page->directory, listed, count);
}

void instances_for_each_page(void (*visit)(struct stp_port_page *page))
{
	struct instance *instance;

	stp_list_for_each(instance, &instances, node)
		visit(instance->page);
}

/* Its rails come before it in the list, and so are up to date. */
static void refresh(struct instance *instance)
{
	struct stp_port_state before = instance->table.port;

	update_table(&instance->table, &instance->netdevs);
	list_addresses(instance);
	gid_memory_keep(&instance->netdevs, &instance->table);
	tree_refresh(&instance->tree);
	if (before.active && !instance->table.port.active && instance->num_devices == 1)
		rail_counters_count(instance->rail, STP_CTR_PORT_DOWNS);
	if (memcmp(&before, &instance->table.port, sizeof(before)) != 0) {
		stp_port_page_write(instance->page, &instance->table.port);
		on_change(instance);
	}
}

void instances_refresh(void)
{
	struct instance *instance;

	stp_list_for_each(instance, &instances, node)
		refresh(instance);
}

int instances_start(void (*changed)(const struct instance *instance))
{
	on_change = changed;
	guid = node_guid();
	return addresses_follow(instances_refresh);
}

static bool is_rail(const struct stp_netdevs *set)
{
	return set->are_rails && set->count == 1;
}

static bool has_rails(const struct stp_netdevs *set)
{
	return set->are_rails && set->count > 1;
}

static u64 guid_of(const struct stp_netdevs *set)
{
	return is_rail(set) ? rail_guid(guid, set->name[0]) : guid;
}

static int compare_names(const void *a, const void *b)
{
	return strncmp(a, b, IF_NAMESIZE);
}

static int normalise(struct stp_netdevs given, struct stp_netdevs *set)
{
	*set = (struct stp_netdevs){ .are_rails = given.are_rails && given.count };
	if (given.count > STP_MAX_NETDEVS)
		return -EINVAL;
	if (!set->are_rails)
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

static struct instance *find(const struct stp_netdevs *set)
{
	struct instance *instance;

	addresses_catch_up();
	stp_list_for_each(instance, &instances, node) {
		if (!memcmp(&instance->netdevs, set, sizeof(*set)))
			return instance;
	}
	return NULL;
}

int instances_describe(const struct stp_netdevs *netdevs, struct stp_port_state *port)
{
	struct gid_table fresh = { 0 };
	struct stp_netdevs set;
	const struct instance *instance;
	int error = normalise(*netdevs, &set);

	if (error)
		return error;
	stp_netdevs_narrow(&set, 0);
	fresh.port.node_guid = guid_of(&set);
	instance = find(&set);
	if (!instance)
		update_table(&fresh, &set);
	*port = instance ? instance->table.port : fresh.port;
	return 0;
}

static int create_page(struct instance *instance)
{
	instance->page_fd = stp_shm_create("stp-port", sizeof(*instance->page));
	if (instance->page_fd < 0)
		return instance->page_fd;
	instance->page =
		stp_shm_map(instance->page_fd, sizeof(*instance->page), PROT_READ | PROT_WRITE);
	return instance->page ? 0 : stp_close_failed(instance->page_fd);
}

static void add_device(struct instance *instance, struct instance *device)
{
	instance->devices[instance->num_devices++] = device;
	tree_add_device(&instance->tree, &device->table, counter_source_of(device->rail));
}

static int create(const struct stp_netdevs *set, struct instance **result)
{
	struct rail_counters *rail = is_rail(set) ? rail_counters_of(set->name[0]) : NULL;
	struct instance *instance = rail || !is_rail(set) ? calloc(1, sizeof(*instance)) : NULL;
	int error = instance ? create_page(instance) : -ENOMEM;

	if (error) {
		free(instance);
		return error;
	}
	instance->netdevs = *set;
	instance->rail = rail;
	if (!has_rails(set))
		add_device(instance, instance);
	gid_memory_recall(set, &instance->table);
	instance->table.port.node_guid = guid_of(set);
	update_table(&instance->table, set);
	gid_memory_keep(set, &instance->table);
	list_addresses(instance);
	stp_port_page_write(instance->page, &instance->table.port);
	stp_list_append(&instances, &instance->node);
	lifetime_add_user();
	*result = instance;
	return 0;
}

static int find_or_create(const struct stp_netdevs *set, struct instance **instance)
{
	int error = 0;

	*instance = find(set);
	if (!*instance)
		error = create(set, instance);
	if (!error)
		(*instance)->users++;
	return error;
}

static void release(struct instance *instance)
{
	if (--instance->users)
		return;
	tree_withdraw(&instance->tree);
	gid_memory_forget(&instance->netdevs);
	stp_list_remove(&instance->node);
	last_gone = (struct instance){ .netdevs = instance->netdevs, .table = instance->table };
	munmap(instance->page, sizeof(*instance->page));
	close(instance->page_fd);
	free(instance);
	lifetime_remove_user();
}

/* Each user of several rails is also a user of each. */
static int get_with_rails(const struct stp_netdevs *set, struct instance **instance)
{
	struct instance *rails[STP_MAX_NETDEVS];
	u32 count = 0;
	int error = 0;

	while (count < set->count && !error) {
		struct stp_netdevs rail = *set;

		stp_netdevs_narrow(&rail, count);
		error = find_or_create(&rail, &rails[count]);
		count += !error;
	}
	if (!error)
		error = find_or_create(set, instance);
	for (u32 i = 0; i < count; i++) {
		if (error)
			release(rails[i]);
		else if (i == (*instance)->num_devices)
			add_device(*instance, rails[i]);
	}
	return error;
}

int instance_get(const struct stp_netdevs *netdevs, struct instance **instance)
{
	struct stp_netdevs set;
	int error = normalise(*netdevs, &set);

	if (error)
		return error;
	return (has_rails(&set) ? get_with_rails : find_or_create)(&set, instance);
}

void instance_put(struct instance *instance)
{
	for (u32 i = 0; i < instance->num_devices && instance->num_devices > 1; i++)
		release(instance->devices[i]);
	release(instance);
}

const struct instance *instance_device(const struct instance *instance, u32 number)
{
	return number < instance->num_devices ? instance->devices[number] : NULL;
}

bool instance_serves(const struct instance *instance, const struct stp_gid *destination,
		     u32 ifindex)
{
	return !instance->netdevs.count ||
	       stp_port_serves(&instance->table.port, destination, ifindex);
}

bool instances_serve(const struct stp_gid *destination, u32 ifindex)
{
	const struct instance *instance;

	stp_list_for_each(instance, &instances, node) {
		if (instance_serves(instance, destination, ifindex))
			return true;
	}
	return stp_list_empty(&instances) && instance_serves(&last_gone, destination, ifindex);
}

static void end_hold(void *instance)
{
	instance_put(instance);
}

int instance_hold(struct instance *instance, int pidfd)
{
	int error = hold_start(pidfd, end_hold, instance);

	if (error)
		return error;
	for (u32 i = 0; i < instance->num_devices && instance->num_devices > 1; i++)
		instance->devices[i]->users++;
	instance->users++;
	return 0;
}

void instances_withdraw_trees(void)
{
	struct instance *instance;

	stp_list_for_each(instance, &instances, node)
		tree_withdraw(&instance->tree);
}
