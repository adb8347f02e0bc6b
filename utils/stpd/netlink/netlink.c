// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "netlink.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <infiniband/verbs.h>

#include "libstp/engine/abi/attributes.h"
#include "libstp/os/fds.h"
#include "resources.h"

/* The kernel numbers its own devices from zero. */
#define FIRST_INDEX_BESIDE_KERNEL 1000000000

#define PORT 1

static int describe_device(struct query *query)
{
	const struct ibv_device_attr attributes = { STP_DEVICE_ATTRIBUTES(IBV) };
	u64 guid = query->device->table.port.node_guid;
	struct nl_msg *message = query_begin(query);

	nla_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, PORT);
	nla_put_u64(message, RDMA_NLDEV_ATTR_CAP_FLAGS, attributes.device_cap_flags);
	nla_put_string(message, RDMA_NLDEV_ATTR_FW_VERSION, STP_VERSION);
	nla_put_u64(message, RDMA_NLDEV_ATTR_NODE_GUID, guid);
	nla_put_u64(message, RDMA_NLDEV_ATTR_SYS_IMAGE_GUID, guid);
	nla_put_u8(message, RDMA_NLDEV_ATTR_DEV_NODE_TYPE, IBV_NODE_CA);
	nla_put_string(message, RDMA_NLDEV_ATTR_DEV_PROTOCOL, "roce");
	query_send(query);
	return 0;
}

static int describe_port(struct query *query)
{
	const struct gid_table *table = &query->device->table;
	const struct ibv_port_attr attributes = { STP_PORT_ATTRIBUTES(IBV, table->port.active) };
	struct nl_msg *message = query_begin(query);
	int first = gid_table_first(table);

	nla_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, PORT);
	nla_put_u8(message, RDMA_NLDEV_ATTR_PORT_STATE, attributes.state);
	nla_put_u8(message, RDMA_NLDEV_ATTR_PORT_PHYS_STATE, attributes.phys_state);
	if (*table->netdev[first]) {
		nla_put_u32(message, RDMA_NLDEV_ATTR_NDEV_INDEX, table->port.gids[first].ifindex);
		nla_put_string(message, RDMA_NLDEV_ATTR_NDEV_NAME, table->netdev[first]);
	}
	query_send(query);
	return 0;
}

static int describe_counters(struct query *query)
{
	struct nl_msg *message = query_begin(query);
	struct stp_counters totals;
	struct nlattr *table;

	rail_counters_read(query->device->rail, &totals);
	nla_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, PORT);
	table = nla_nest_start(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	for (u32 i = 0; i < STP_NUM_COUNTERS; i++) {
		struct nlattr *entry =
			nla_nest_start(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY);

		if (!entry ||
		    nla_put_string(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME,
				   stp_counter_info[i].name) ||
		    nla_put_u64(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE,
				totals.value[i]))
			return -EMSGSIZE;
		nla_nest_end(message, entry);
	}
	nla_nest_end(message, table);
	query_send(query);
	return 0;
}

/* No QP is ever bound to a set of counters of its own, so a dump of those is empty. */
static int describe_qp_counters(struct query *query)
{
	struct nl_msg *message;

	if (query->is_dump)
		return 0;
	if (!query->attributes[RDMA_NLDEV_ATTR_STAT_MODE])
		return -EINVAL;
	message = query_begin(query);
	nla_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, PORT);
	nla_put_u32(message, RDMA_NLDEV_ATTR_STAT_MODE, RDMA_COUNTER_MODE_NONE);
	query_send(query);
	return 0;
}

static int describe_statistics(struct query *query)
{
	switch (query_number(query, RDMA_NLDEV_ATTR_STAT_RES, 0)) {
	case 0:
		return describe_counters(query);
	case RDMA_NLDEV_ATTR_RES_QP:
		return describe_qp_counters(query);
	case RDMA_NLDEV_ATTR_RES_MR:
		return resources_list(query, RDMA_NLDEV_CMD_RES_MR_GET);
	default:
		return -EINVAL;
	}
}

/* Nothing is pinned, so a fork needs no preparation. */
static void describe_system(struct query *query)
{
	struct nl_msg *message = query_begin_bare(query);

	nla_put_u8(message, RDMA_NLDEV_SYS_ATTR_NETNS_MODE, false);
	nla_put_u8(message, RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK, true);
	query_send(query);
}

static int answer_for_device(struct query *query, u32 command)
{
	if (query_number(query, RDMA_NLDEV_ATTR_PORT_INDEX, PORT) != PORT)
		return -EINVAL;
	switch (command) {
	case RDMA_NLDEV_CMD_GET:
		return describe_device(query);
	case RDMA_NLDEV_CMD_PORT_GET:
		return describe_port(query);
	case RDMA_NLDEV_CMD_STAT_GET:
		return describe_statistics(query);
	case RDMA_NLDEV_CMD_STAT_GET_STATUS:
		return describe_counters(query);
	case RDMA_NLDEV_CMD_RES_GET:
		return resources_summarise(query);
	default:
		return resources_list(query, command);
	}
}

static u32 first_index(const struct query *query)
{
	return query->request->beside_kernel ? FIRST_INDEX_BESIDE_KERNEL : 0;
}

/* Returns false if there is no such device. */
static bool choose_device(struct query *query, struct instance *instance, u32 number)
{
	query->device = instance_device(instance, number);
	query->index = first_index(query) + number;
	(void)snprintf(query->name, sizeof(query->name), STP_USER_DEVICE_FORMAT, number);
	return query->device;
}

static int dispatch(struct query *query, struct instance *instance, u32 *kernel_follows)
{
	u32 command = RDMA_NL_GET_OP(query->request->header.nlmsg_type);
	bool beside_kernel = query->request->beside_kernel;
	int error = 0;

	if (query->is_dump &&
	    (command == RDMA_NLDEV_CMD_GET || command == RDMA_NLDEV_CMD_RES_GET)) {
		for (u32 i = 0; !error && choose_device(query, instance, i); i++)
			error = answer_for_device(query, command);
		*kernel_follows = beside_kernel && !error;
	} else if (query->attributes[RDMA_NLDEV_ATTR_DEV_INDEX]) {
		u32 index = query_number(query, RDMA_NLDEV_ATTR_DEV_INDEX, 0);

		if (!choose_device(query, instance, index - first_index(query)))
			return -ENODEV;
		error = answer_for_device(query, command);
	} else if (command == RDMA_NLDEV_CMD_SYS_GET && !beside_kernel) {
		describe_system(query);
	} else {
		return -ENODEV;
	}
	if (!*kernel_follows)
		query_conclude(query, error);
	return 0;
}

static int write_answer(struct query *query, struct instance *instance, u32 *kernel_follows)
{
	int fd = memfd_create("stp-netlink", MFD_CLOEXEC), result;

	if (fd < 0)
		return -errno;
	query->answer = fdopen(fd, "w");
	if (!query->answer)
		return stp_close_failed(fd);
	result = dispatch(query, instance, kernel_follows);
	if (!result && (fflush(query->answer) || ferror(query->answer)))
		result = -ENOBUFS;
	fd = result ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	(void)fclose(query->answer);
	if (result)
		return result;
	return fd < 0 ? -EMFILE : fd;
}

int netlink_answer(struct stp_netlink_request *request, const struct stp_netdevs *netdevs,
		   u32 *kernel_follows)
{
	struct instance *instance;
	struct query query;
	int result = instance_get(netdevs, &instance);

	if (result)
		return result;
	result = query_open(&query, request);
	if (!result)
		result = write_answer(&query, instance, kernel_follows);
	query_close(&query);
	instance_put(instance);
	return result;
}
